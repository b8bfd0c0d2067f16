"""What `bench collect` does, and `bench run`, which goes on to score what it has collected."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import typer

from annotation.results.benchmark import Benchmark
from autometrics.asr.base import RATE
from autometrics.audio.sound import Sound
from autometrics.cache import Cache
from autometrics.calling.collecting import collect
from autometrics.errors import ModelError
from autometrics.judge import probe
from autometrics.options import ModelOptions, Options
from autometrics.suites.base import Suite
from autometrics.suites.collecting import RunFolder, open_chat_model, open_run, reply_figures
from autometrics.suites.data import BenchItem, Dataset
from autometrics.toolkit import Toolkit
from evalsite.cli.asking import counted, exit_if_stopped, print_failures, watching
from evalsite.cli.bench.scoring import open_responses, results_json, score_run
from evalsite.cli.output import on_standard_error, warn, write_whole

RESULTS = "results.json"


@dataclass(frozen=True)
class ModelRun:
    """One model on one suite, in the folder `out`."""

    suite: Suite
    dataset: Dataset
    out: Path
    model: ModelOptions
    limit: int | None
    speech: bool | None
    use_text: bool = False
    key_variable: str = ""

    def collect(self, *, as_json: bool) -> None:
        with self._collected() as (_, _, figures):
            written = json.dumps({**figures, "folder": str(self.out)}, indent=2, ensure_ascii=False)
            print(written if as_json else f"{_summary(figures)} In {self.out}.")
        exit_if_stopped(figures)
        if figures["failed"]:
            raise typer.Exit(1)

    def score(self, options: Options, system: str = "") -> Benchmark:
        """Collects first, and writes the results. Exits if it was stopped, or has nothing to score."""
        with self._collected(options) as (folder, name, figures):
            on_standard_error(_summary(figures))
            exit_if_stopped(figures)
            if not figures["collected"] + figures["kept"]:
                raise typer.Exit(1)
            part = self._part_to_score(folder)
            found, system = open_responses(self.out, part), system or name
            report = score_run(
                self.suite,
                part,
                found,
                options,
                system=system,
                use_text=self.use_text,
                store_transcripts=True,
            )
            write_whole(self.out / RESULTS, [results_json(report)])
        return report

    @contextmanager
    def _collected(self, scoring: Options | None = None) -> Iterator[tuple[RunFolder, str, dict[str, Any]]]:
        """Gives the folder, which is held until the block ends, the model's name and the counts."""
        spoken = self.suite.wants_speech if self.speech is None else self.speech
        items = self.dataset.items[: self.limit]
        with ExitStack() as held:
            with watching("Collecting") as watcher, open_chat_model(self.model, self.key_variable) as model:
                settings = {**model.settings, "speech": spoken}
                folder = held.enter_context(open_run(self.out, self.suite, self.dataset.items, settings))
                if (waiting := folder.waiting(items)) and scoring:
                    _check_scorers(self.suite, waiting, scoring, transcribes=spoken and not self.use_text)
                if count := sum(not item.audio for item in waiting):
                    warn(f"The data names no audio for {count:,} of the items, so they are asked in text.")
                jobs = [folder.job(item, model, speech=spoken) for item in items]
                figures = reply_figures(collect(model, folder, jobs, watcher), folder.replies(jobs))
            if spoken and (bare := figures["text_only"]):
                warn(
                    f"Speech was asked for, but {bare:,} of the replies have only text, which will be scored."
                )
            print_failures(figures["failures"], figures["problems"])
            yield folder, model.name, figures

    def _part_to_score(self, folder: RunFolder) -> Dataset:
        """The first `limit` items, and any others that the folder has a reply to."""
        every = self.dataset.items
        first = every[: self.limit]
        items = [*first, *(item for item in every[len(first) :] if folder.has_reply(item.key))]
        note = f"Only {len(items):,} of the {len(every):,} items were run (--limit)."
        notes = [*self.dataset.notes, note] if len(items) < len(every) else self.dataset.notes
        return replace(self.dataset, items=items, notes=notes)


def _summary(figures: Mapping[str, Any]) -> str:
    sentences = [f"Replies: {counted(figures, 'collected', 'kept', 'failed', 'not_sent')}."]
    if unusual := counted(figures, "empty", "refused", "cut_off"):
        sentences.append(f"Among them: {unusual}.")
    if (latency := figures["latency_seconds"])["median"] is not None:
        sentences.append(f"Latency: median {latency['median']} s, 95th percentile {latency['p95']} s.")
    return " ".join(sentences)


def _check_scorers(suite: Suite, items: Sequence[BenchItem], options: Options, *, transcribes: bool) -> None:
    """Replies are not paid for until the later phases are known to work."""
    languages = sorted({item.language for item in items})
    toolkit = Toolkit(Cache(), options)
    try:
        for language in languages:
            suite.recipe(language, toolkit)
        if suite.needs_judge(items):
            probe(options)
        for language in languages if transcribes else ():
            # Only hearing something shows that the weights load and know the language.
            toolkit.recogniser(language).transcribe(Sound(np.zeros(RATE, np.float32), RATE), language)
    except ModelError as error:
        on_standard_error(f"Error: {error}", "Nothing was sent to the model under test.")
        raise typer.Exit(1) from None
