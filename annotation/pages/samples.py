"""The page of audio samples that goes with a paper: a static folder that needs no server."""

import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random
from typing import IO, Any

from django.template.loader import render_to_string

from annotation.audio_store import named_sound
from annotation.models import Item, Output, Study, System
from annotation.models.ordering import Natural
from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.results.observations import RATINGS_DUE, SCORES_DUE, SIMULATED
from annotation.results.paper import Heading, PaperTable
from annotation.results.paper_layout import Choices, lay_out_paper, renames_from, split_names
from annotation.results.rated import RatedResult
from annotation.studies.sets import choose_set, set_names
from autometrics.audio.sound import without_clipping
from autometrics.errors import InputError
from autometrics.options import SampleOptions
from autometrics.ordering import group_values, natural_order
from autometrics.scoring.system_labels import is_human, label_meant
from autometrics.scoring.tables import Table

MOST_CLIPS = 2000


class SamplePage:
    """Its constructor checks the options, so nothing is written for a page that cannot be made."""

    def __init__(self, study: Study, options: SampleOptions) -> None:
        self.study, self.options = study, options
        sets = [str(choose_set(study, None, name)) for name in options.sets] or set_names(study)
        rows = study.items.values_list("key", "test_set", "pk")
        ordered = sorted(rows, key=lambda row: (natural_order(row[0]), row[0]))
        self._keys = {name: {key: pk for key, its_set, pk in ordered if its_set == name} for name in sets}
        chosen = self._named_items() if options.item else self._drawn_items()
        self.systems = self._chosen_systems()
        if not (chosen and self.systems):
            raise InputError(f"'{study.name}' has no outputs to make samples of. Import some first.")
        if len(chosen) * len(self.systems) > MOST_CLIPS:
            raise InputError(
                f"{len(chosen):,} items by {len(self.systems):,} systems is more than the limit of "
                f"{MOST_CLIPS:,} clips. Choose fewer items or systems."
            )
        by_id = study.items.prefetch_related("speaker_prompts").in_bulk(chosen)
        self.items = [by_id[pk] for pk in chosen]
        self.names = self._shown_names()
        """What the page calls each system and test set."""
        self.table = self._table() if options.table else None

    def _drawn_items(self) -> list[int]:
        """From all items: leaving out those that a system failed on would flatter it."""
        drawn: list[int] = []
        for keys in self._keys.values():
            ids = list(keys.values())
            # One shuffle, so that asking for more items keeps those of before.
            Random(self.options.seed).shuffle(places := list(range(len(ids))))
            drawn += [ids[place] for place in sorted(places[: self.options.items])]
        return drawn

    def _named_items(self) -> list[int]:
        found: list[int] = []
        for name in self.options.item:
            fitting = [
                keys[key]
                for test_set, keys in self._keys.items()
                for key in {name, f"{test_set}/{name}"} & {*keys}
            ]
            if not fitting:
                raise InputError(f"'{self.study.name}' has no item '{name}'. Its Listen page shows the ids.")
            if len(fitting) > 1:
                raise InputError(f"Several test sets have an item '{name}'. Write it as SET/{name}.")
            found += fitting
        return list(dict.fromkeys(found))

    def _chosen_systems(self) -> list[System]:
        known = {system.label: system for system in self.study.systems.all()}
        if not (names := split_names(self.options.systems, lambda name: name.removesuffix(" (v1)") in known)):
            in_use = (system for system in known.values() if not system.retired)
            return sorted(in_use, key=lambda system: not is_human(system.name))
        labels = {name: label_meant(name, known, named_too=names) for name in names}
        if unknown := [name for name, label in labels.items() if label is None]:
            raise InputError(f"There is no system '{unknown[0]}'. Choose from: {', '.join(known)}.")
        return [known[str(label)] for label in dict.fromkeys(labels.values())]

    def _shown_names(self) -> dict[str, str]:
        """A system's or a set's name can give a lab away, so an anonymous page shows only given ones."""
        labels, sets = [system.label for system in self.systems], [name for name in self._keys if name]
        names, given = {name: name for name in (*labels, *sets)}, renames_from(self.options.rename)
        if unknown := [name for name in given if name not in names]:
            raise InputError(f"Cannot rename '{unknown[0]}'. The page has: {', '.join(names)}.")
        if self.options.anonymous:
            hidden = [name for name in labels if not is_human(name) and name not in given]
            names |= {name: f"System {number}" for number, name in enumerate(hidden, 1)}
            names |= {name: f"Test set {number}" for number, name in enumerate(sets, 1)}
        return names | given

    def _table(self) -> Table:
        """Of all the items of these sets."""
        results, labels = results_of(source_of(self.study)), [system.label for system in self.systems]
        columns = [each for each in results.results if each.by_default and each.test_set in self._keys]
        results = replace(results, results=columns)
        rows = [label for label in labels if label in results.systems]
        if not rows:
            raise InputError("These systems have no scores or counted ratings yet, so there is no table.")
        names = {name: shown for name, shown in self.names.items() if name in rows}
        layout = lay_out_paper(results, Choices(rows=rows, names=names))
        if self.options.anonymous:
            return _anonymous_table(layout, self.names)
        groups = (replace(each, group=self.names.get(each.group, each.group)) for each in layout.headings)
        return replace(layout, headings=list(groups)).shown

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each file's path in the folder, and its content."""
        paths: dict[str, tuple[str, str]] = {}

        def path_of(sha256: str | None, item: Item, whose: str) -> str:
            named = f"audio/{len(paths) + 1}.wav", f"{item.key} ({whose})"
            return paths.setdefault(sha256, named)[0] if sha256 else ""

        shown = Output.objects.filter(item__in=self.items, system__in=self.systems).order_by(Natural("take"))
        takes = group_values(((output.item_id, output.system_id), output) for output in shown)

        def row(item: Item, systems: list[System]) -> dict[str, Any]:
            prompts = [("Input", item.input_audio_id), ("Prompt", item.prompt_audio_id)]
            prompts += [(f"Prompt S{each.speaker}", each.audio_id) for each in item.speaker_prompts.all()]
            firsts = [(system, next(iter(takes[item.pk, system.pk]), None)) for system in systems]
            return {
                "item": item,
                "prompts": [(name, path_of(audio, item, name)) for name, audio in prompts if audio],
                "cells": [
                    (self.names[system.label], one, one and path_of(one.audio_id, item, system.label))
                    for system, one in firsts
                ],
            }

        sections = []
        for test_set, keys in self._keys.items():
            if items := [item for item in self.items if item.test_set == test_set]:
                answering = Output.objects.filter(item__study=self.study, item__test_set=test_set)
                present = set(answering.order_by().values_list("system", flat=True).distinct())
                rows = [row(item, [each for each in self.systems if each.pk in present]) for item in items]
                section = {"name": self.names.get(test_set), "size": len(keys), "rows": rows}
                sections.append(section | {"has_prompts": any(each["prompts"] for each in rows)})
        context = {
            "options": self.options,
            "study": None if self.options.anonymous else self.study,
            "sections": sections,
            "table": self.table,
            "has_takes": any(len(own) > 1 for own in takes.values()),
        }
        yield "index.html", render_to_string("studies/samples.html", context).encode()
        for sha256, (path, name) in paths.items():
            # Written afresh, which drops every tag of the uploaded file and plays in every browser.
            yield path, without_clipping(named_sound(sha256, name)).to_wav()

    def write_zip(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for path, content in self.files():
                entry = zipfile.ZipInfo(path)  # dated 1980, so no time zone shows
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, content)


def _anonymous_table(layout: PaperTable, names: Mapping[str, str]) -> Table:
    """Only figures and our own words: a caption, note or heading can name a model, a test or a path."""

    def plain(heading: Heading) -> Heading:
        result, group = heading.result, names.get(heading.result.test_set, "")
        versus = result.versus if isinstance(result, RatedResult) else ""
        label = result.measure.heading + f" vs. {names.get(versus, 'another system')}" * bool(versus)
        return replace(heading, group=group, label=label)

    table = replace(layout, headings=[plain(each) for each in layout.headings]).shown
    doubts = {each.text for heading in layout.headings for each in heading.result.caveats}
    caption = [
        "± gives the 95% confidence interval.",
        "Bold marks each system that is not reliably worse than any other.",
        "† Some outputs are missing or have no score."
        * any(cell.words == "†" for row in table.rows for cell in row),
        *(each.text for each in (SIMULATED, RATINGS_DUE, SCORES_DUE) if each.text in doubts),
    ]
    return replace(table, caption=" ".join(filter(None, caption)), notes=[])
