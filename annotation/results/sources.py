"""Observations from the JSON that `score`, `analyze` and `bench` write, or that a release wrote."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotation.results.observations import (
    MISSING_AS,
    RATINGS_DUE,
    SIMULATED,
    Caveat,
    Doubt,
    Measure,
    Rated,
    Scale,
    Scored,
    Source,
)
from annotation.stats.analysis import Analysis, Difference, SystemMean, holm_adjusted
from annotation.stats.intervals import FEWEST_SHARED, Estimate, Interval, Limitation, least_preference_p
from annotation.stats.pairs import Ranking
from annotation.stats.reliability import Alpha
from annotation.stats.table import RatingTable
from autometrics.errors import InputError
from autometrics.metrics.base import facts_of
from autometrics.ordering import group_values, natural_order
from autometrics.samples import Outcome, outcome_of
from autometrics.scoring.score_file import FORMAT, Shard
from autometrics.storing import explaining_failure
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.scoring import ScoredRun

if TYPE_CHECKING:
    from autometrics.scoring.batch import BatchScores

_Json = Mapping[str, Any]
_Outcomes = dict[str, dict[str, dict[str, Outcome]]]
_CURE = "Give a study, or the JSON that `earwitness score`, `analyze` or `bench` wrote."
_MAY_BE_CUT = "is from a version that cut streamed audio short. If yours was streamed, score it again."
_UNRANKED = ("above", "below", "unlinked")
_EDITS = ("substitutions", "deletions", "insertions", "reference_length")


def from_file(path: Path) -> Source:
    with explaining_failure(path, "read"):
        return from_json(path.read_bytes(), str(path))


def from_json(written: str | bytes, source: str) -> Source:
    try:
        return _read(json.loads(written, parse_float=_finite, parse_constant=_finite), source)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        cause = f"{source}, line {error.lineno}: is not JSON, or is cut short ({error.msg})."
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"{source} is not as Earwitness writes it ({type(error).__name__}: {error})."
    raise InputError(f"{cause} {_CURE}")


def _finite(written: str) -> float:
    if not math.isfinite(value := float(written)):
        raise ValueError(f"{written} is no figure")
    return value


def _read(data: Any, source: str) -> Source:
    keys = set(data) if isinstance(data, dict) else set()
    if "format" in keys and data["format"] == FORMAT["format"]:
        if data["format_version"] > FORMAT["format_version"]:
            raise InputError(f"{source} was written by a newer Earwitness. Upgrade this one.")
        shard = Shard.model_validate(data["shard"]) if data.get("shard") else None
        return Source(list(_from_scores(data, source, shard)), shard=shard)
    if {"suite", "system", "items"} <= keys:
        return from_runs([_scored_run(data, source)], source)
    if {"ratings", "differences", "test"} <= keys:
        parts = [_upgraded_analysis(each) for each in (data.get("sets") or {"": data}).values()]
        rated = [each for part in parts for each in _from_findings(part["test"], source)]
        return Source(rated, references={name for part in parts for name in part["test"]["roles"]})
    raise InputError(f"{source} holds no results that can be compared. {_CURE}")


def _place_order(place: tuple[str, str]) -> tuple[str, str]:
    return natural_order(place[0]), place[1]


def from_batch(scores: "BatchScores") -> Source:
    batch, answered, observations = scores.batch, scores.answered, []
    groups = group_values(((item.test_set, item.language), item) for item in batch.items.values())
    for (test_set, language), metric in product(sorted(groups, key=_place_order), scores.metrics):
        items = {item.key: item for item in groups[test_set, language] if metric.applies_to(item)}
        outcomes: _Outcomes = {
            system: {}
            for system in sorted(batch.systems, key=natural_order)
            if (system, test_set) in answered and (batch.synthesis.get(system) or not metric.only_timed)
        }
        for (system, key, take), own in scores.outcomes.items():
            if key in items and metric.key in own:
                outcomes[system].setdefault(items[key].id_in_set, {})[take] = own[metric.key]
        if items and outcomes:
            recipe = scores.recipes.get(metric.key, {}).get(language)
            written = recipe.as_dict() if recipe else None
            measure = Measure.of_metric(metric.key, facts_of(metric), language, written)
            texts = {item.id_in_set: item.text for item in items.values()}
            observations.append(
                Scored(measure=measure, test_set=test_set, outcomes=outcomes, texts=texts, size=len(texts))
            )
    return Source(observations)


def _from_scores(data: _Json, source: str, shard: Shard | None) -> Iterator[Scored]:
    """The JSON of `score`. Only its rows are read, and how many items each set has."""
    rows = group_values(((row.get("set", ""), row["language"]), row) for row in data["items"])
    for (test_set, language), key in product(sorted(rows, key=_place_order), data["metrics"]):
        systems = (data.get("sets") or {"": data})[test_set]["systems"]
        # A metric may cover only some languages.
        counts = {name: n for name, each in systems.items() if (n := each[key]["languages"].get(language))}
        if not counts:
            continue
        outcomes: _Outcomes = {system: {} for system in counts}
        texts = {}
        for row in rows[test_set, language]:
            # A metric of dialogues passes over other items, which then have neither a value nor an error.
            if row[key] is not None or key in row.get("errors", [key]):
                texts[str(row["item"])] = str(row["text"])
                made = outcomes.setdefault(str(row["system"]), {}).setdefault(str(row["item"]), {})
                take = str(row.get("take", len(made) or ""))
                made[take] = outcome_of(row[key], row.get("details", {}).get(key, {}))
        first, recipe = next(iter(counts)), data["recipes"].get(key, {}).get(language)
        takes = [len(each) for each in outcomes[first].values()]
        size = max(len(texts), (int(counts[first]["missing"]) + sum(takes)) // max(takes, default=1))
        size = shard.sizes[key][test_set][language] if shard else size
        measure = Measure.of_metric(key, data["metrics"][key], language, recipe)
        yield Scored(
            measure=measure,
            source=source,
            test_set=test_set,
            caveats=[] if data.get("whole_audio") else [Caveat(Doubt.FROM_SOURCE, f"{source} {_MAY_BE_CUT}")],
            outcomes=outcomes,
            texts=texts,
            size=size,
        )


def from_runs(runs: Sequence[ScoredRun], source: str, waiting: Mapping[str, Collection[str]] = {}) -> Source:
    """Models on one suite, with each language and corpus apart if the suite says so.

    `waiting` has, by model, the items whose responses are not scored yet.
    """
    return Source([each for run in runs for each in _from_run(run, source, waiting.get(run.system, ()))])


def _from_run(run: ScoredRun, source: str, waiting: Collection[str]) -> Iterator[Scored]:
    suite, known = run.suite, {**dict.fromkeys(waiting), **run.outcomes}
    parts = group_values((suite.scope_of(item), item) for item in run.dataset.items)
    for (only_language, corpus), items in parts.items():
        name = suite.metric_name(items)
        measure = Measure(
            key=suite.key,
            label=name[:1].upper() + name[1:],
            unit="%" if suite.worst == 100 else "",
            lower_is_better=suite.best < suite.worst,
            language=only_language,
            recipe={
                f"{part} {language}": dict(recipe)
                for part, by_language in run.recipes.items()
                for language, recipe in by_language.items()
                if only_language in ("", language)
            },
            subject=suite.title,
            suite=suite,
        )
        yield Scored(
            measure=measure,
            source=source,
            test_set=corpus,
            caveats=[Caveat(Doubt.FROM_SOURCE, note) for note in run.dataset.notes],
            outcomes={run.system: {item.key: {"": known[item.key]} for item in items if item.key in known}},
            texts={item.key: item.reference for item in items},
            size=len(items),
            bench_items={item.key: item for item in items},
        )


def _scored_run(data: _Json, source: str) -> ScoredRun:
    suite = find_suite(data["suite"])
    rows = data["items"] if "groups" in data["items"][0] else list(_upgraded_bench_rows(data, source))
    items, outcomes = [], {}
    for row in rows:
        key, groups, outcome = str(row["item"]), dict(row["groups"]), outcome_of(row["value"], row["details"])
        facts = {"task": groups.get("category", "")}
        if row["missing"]:
            # What a missing response counts as can depend on more of its item than the file keeps.
            facts[MISSING_AS] = outcome
        else:
            outcomes[key] = outcome
        reference = str(row.get("reference", ""))
        items.append(
            BenchItem(key=key, language=row["language"], reference=reference, groups=groups, facts=facts)
        )
    return ScoredRun(
        suite, Dataset(items, notes=list(data["notes"])), str(data["system"]), {}, outcomes, data["recipes"]
    )


def _upgraded_bench_rows(data: _Json, source: str) -> Iterator[_Json]:
    """The first release wrote no groups for an item. Its folder, or a field with one group, tells them.

    Where a run of rows has a corpus's size and all of its counts of edits, it is that corpus.
    """
    alike = {field: next(iter(names)) for field, names in data["groups"].items() if len(names) == 1}
    categories = data["groups"].get("category", ())

    def upgraded(row: _Json, known: Mapping[str, str]) -> _Json:
        groups, folder = {**alike, **known}, str(row["item"]).partition("/")[0]
        if folder in categories:
            groups.setdefault("category", folder)
        return {**row, "language": groups.pop("language", ""), "groups": groups}

    rows, waiting = data["items"], list(data.get("edits", ()))
    if len(waiting) < 2:
        yield from (upgraded(row, {}) for row in rows)
        return
    while rows:
        for each in waiting:
            run = rows[: data["groups"]["corpus"][each["corpus"]]["n"]]
            scored = [row["details"] for row in run if row["value"] is not None]
            if run and all(sum(details[name] for details in scored) == each[name] for name in _EDITS):
                break
        else:
            raise InputError(
                f"{source} mixes corpora or languages, and does not say which item is in which. Write it "
                "again with `earwitness bench score --out`, which needs no new replies."
            )
        waiting.remove(each)
        yield from (upgraded(row, {"language": each["language"], "corpus": each["corpus"]}) for row in run)
        rows = rows[len(run) :]


def _upgraded_analysis(data: _Json) -> _Json:
    """The releases wrote no caveats, and by default compared two systems on all their items."""
    test = data["test"]
    if "stated_caveats" in test:
        return data
    caveats = [*[SIMULATED] * bool(data["simulated"]), *[RATINGS_DUE] * bool(test["provisional"])]
    for warning in data["warnings"]:
        kind = Doubt.SEVERAL_EXPERIMENTS if "which were pooled" in warning else Doubt.FROM_SOURCE
        caveats.append(Caveat(kind, warning, blocks=kind == Doubt.SEVERAL_EXPERIMENTS))
    headline = test["measures"][test["headline"]]
    means = headline["systems"]
    on_all_items = means and any(
        FEWEST_SHARED <= pair["items"] < max(means[pair["a"]]["items"], means[pair["b"]]["items"])
        and math.isclose(pair["estimate"], means[pair["a"]]["mean"] - means[pair["b"]]["mean"])
        for pair in headline["differences"]
    )
    if on_all_items:
        text = (
            "An earlier Earwitness compared these systems on different items. Run `earwitness analyze` again."
        )
        caveats.append(Caveat(Doubt.OTHER_ITEMS, text, blocks=True))
    stated = [each.as_dict() for each in caveats]
    return {"test": {**test, "stated_caveats": stated, "unplayed": {}, "shared_items": not on_all_items}}


def _from_findings(test: _Json, source: str) -> Iterator[Rated]:
    low, high = float(test["scale"]["low"]), float(test["scale"]["high"])
    evens = {pair.get("tested_against") for each in test["measures"].values() for pair in each["differences"]}
    scale = Scale(str(test["kind"]), str(test["scale"]["name"]), low, high, compares=bool(evens - {None}))
    scale = replace(scale, is_share=0.5 in evens, tells_apart=bool(test.get("tells_apart")))
    caveats = [
        Caveat(Doubt(each["kind"]), str(each["text"]), tuple(each["systems"]), bool(each["blocks"]))
        for each in test["stated_caveats"]
    ]
    for key, figures in test["measures"].items():
        means = {name: _mean(each, "mean", (low, high)) for name, each in figures["systems"].items()}
        pairs = holm_adjusted([_difference(each, means, scale) for each in figures["differences"]])
        counts, ranking = (int(figures["ratings"]), int(figures["raters"])), None
        if joint := figures.get("ranking"):
            ranked = {name: _mean(each, "estimate") for name, each in joint["systems"].items()}
            ranking = Ranking(scale.is_share, ranked, *(list(joint[part]) for part in _UNRANKED))
        question = Measure(key=key, label=str(figures["name"]))
        yield Rated(
            measure=scale.measure(question, str(test["name"]), key == test["headline"]),
            source=source,
            test_set=str(test.get("set", "")),
            caveats=caveats,
            ratings=RatingTable.from_rows([]),
            analysis=Analysis(*counts, means, pairs, Alpha(**figures["alpha"])),
            ranking=ranking,
            unplayed={str(name): int(count) for name, count in test["unplayed"].items()},
            baseline=test.get("baseline") or "",
            on_shared_items=bool(test["shared_items"]),
            has_looks="decision" in test,
        )


def _mean(figures: _Json, name: str, scale: tuple[float, float] | None = None) -> SystemMean:
    estimate = _estimate(figures, name)
    counts = (int(figures["n"]), int(figures["raters"]), int(figures["items"]))
    return SystemMean(*counts, estimate.on_scale(*scale) if scale else estimate)


def _difference(figures: _Json, means: Mapping[str, SystemMean], scale: Scale) -> Difference:
    a, b, shared = str(figures["a"]), str(figures["b"]), int(figures["items"])
    verdict = str(figures.get("verdict", ""))
    return Difference(
        a,
        b,
        _estimate(figures, "estimate"),
        shared,
        even=float(figures.get("tested_against", 0)),
        verdict=verdict,
        of_items=means[a].items + means[b].items - shared if means and not verdict else shared,
        least_p=least_preference_p(shared) if scale.is_share else 0,
    )


def _estimate(figures: _Json, name: str) -> Estimate:
    value, interval = float(figures[name]), None
    if figures["se"] is not None:
        level = figures.get("level") or Interval.level
        interval = Interval(value, float(figures["se"]), float(figures["df"]), level)
    why = Limitation(figures["note"]) if figures["note"] else None
    return Estimate(value, interval, None, why, unanimous_p=None if interval else figures.get("p"))
