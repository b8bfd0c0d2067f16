"""What the `bench` commands do: collect a model's replies, transcribe them, score them and report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import typer

from annotation.results.benchmark import Benchmark
from annotation.results.writers import format_of, write
from annotation.results.writers.text import print_parts
from autometrics.asr.base import RATE
from autometrics.audio.sound import Sound
from autometrics.cache import Cache
from autometrics.calling.chat import open_chat_model
from autometrics.calling.collecting import collect
from autometrics.errors import ModelError
from autometrics.judge import probe
from autometrics.options import ModelOptions, Options, RunFiles
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.suites import read_suite
from autometrics.suites.base import Suite
from autometrics.suites.collecting import RunFolder, open_run, reply_figures
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.responses import Response, Responses, read_responses, share_hints
from autometrics.suites.scoring import ScoredRun, Scorer
from autometrics.toolkit import Toolkit
from evalsite.cli.output import (
    counted,
    exit_if_stopped,
    on_standard_error,
    print_failures,
    progress,
    warn,
    watching,
    write_whole,
)

RESULTS = "results.json"


def open_suite(files: RunFiles) -> tuple[Suite, Dataset, Hints]:
    """With the hints that are meant for the responses."""
    assert files.data
    for_data, for_responses = share_hints(files)
    suite, dataset = read_suite(files.suite, files.data, files.language, for_data)
    on_standard_error(*dataset.read_as)
    warn(*dataset.warnings)
    return suite, dataset, for_responses


def open_responses(path: Path | None, dataset: Dataset, hints: Hints, *, use_text: bool = False) -> Responses:
    found = read_responses(path, dataset.items, hints, dataset.listed)
    on_standard_error(*found.read_as)
    warn(*found.warnings)
    if use_text:
        found.by_item |= {key: Response(each.text) for key, each in found.by_item.items() if each.text}
    return found


def score_run(run: ScoredRun, found: Responses, options: Options, *, store: bool = False) -> Benchmark:
    """Transcribes any spoken replies that have no stored transcript, perhaps to `store`, and then scores."""
    scorer = Scorer(run, found, Toolkit(Cache(), options))
    with progress("Transcribing") as show:
        scorer.transcribe(show, store=store, any_recipe=not (options.asr or options.asr_zh))
    with progress("Scoring") as show:
        scorer.grade(show)
    return Benchmark(run.suite, [run])


def _results_json(report: Benchmark) -> str:
    return json.dumps(report.run_as_dict(), indent=2, ensure_ascii=False) + "\n"


def report_run(report: Benchmark, *, as_json: bool, out: Path | None = None, chart: Path | None) -> None:
    """Print the results, and exit 1 if they are incomplete."""
    written = _results_json(report) if out or as_json else ""
    if as_json:
        print(written, end="")
    else:
        print_parts([*report.tables.values(), *report.cautions])
    if out:
        write_whole(out, [written])
    if chart:
        write_whole(chart, [write(report, format_of(chart))])
    [run] = report.all_runs
    print_failures(run.failures, run.problems)
    if not run.is_whole:
        raise typer.Exit(1)


def transcribe_run(files: RunFiles, options: Options, *, as_json: bool) -> None:
    suite, dataset, hints = open_suite(files)
    run, found = ScoredRun(suite, dataset, ""), open_responses(files.responses, dataset, hints)
    with progress("Transcribing") as show:
        made = Scorer(run, found, Toolkit(Cache(), options)).transcribe(show)
    heard = sum(bool(found.by_item[key].audio) for key in run.texts)
    counts, log = {"transcribed": made, "kept": heard - made, "failed": len(run.failures)}, found.transcripts
    if as_json:
        print(json.dumps({**counts, "file": str(log), "problems": run.problems}, indent=2))
    elif any(counts.values()):
        print(", ".join(f"{count:,} {what}" for what, count in counts.items()) + f": {log}")
    else:
        print("No reply is spoken, so there is nothing to transcribe.")
    print_failures(run.failures, run.problems)
    if run.failures:
        raise typer.Exit(1)


@dataclass(frozen=True)
class ModelRun:
    """One model on one suite, in the folder `out`."""

    suite: Suite
    dataset: Dataset
    out: Path
    model: ModelOptions
    speech: bool | None
    use_text: bool = False
    key_variable: str = ""

    def collect(self, *, as_json: bool) -> None:
        with self._collected() as (_, _, figures):
            written = json.dumps({**figures, "folder": str(self.out)}, indent=2, ensure_ascii=False)
            print(written if as_json else f"{_summary(figures)} In {self.out}.")
        exit_if_stopped(figures, or_failed=True)

    def score(self, options: Options, system: str = "") -> Benchmark:
        """Collects first, and writes the results. Exits if it was stopped, or has nothing to score."""
        with self._collected(options) as (folder, name, figures):
            on_standard_error(_summary(figures))
            exit_if_stopped(figures)
            if not figures["collected"] + figures["kept"]:
                raise typer.Exit(1)
            run = ScoredRun(self.suite, self._part_to_score(folder), system or name)
            found = open_responses(self.out, run.dataset, NO_HINTS, use_text=self.use_text)
            report = score_run(run, found, options, store=True)
            write_whole(self.out / RESULTS, [_results_json(report)])
        return report

    @contextmanager
    def _collected(self, scoring: Options | None = None) -> Iterator[tuple[RunFolder, str, dict[str, Any]]]:
        """Gives the folder, which is held until the block ends, the model's name and the counts."""
        spoken = self.suite.wants_speech if self.speech is None else self.speech
        items = self.dataset.items[: self.model.limit]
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
            if spoken and (n := figures["text_only"]):
                warn(f"Speech was asked for, but {n:,} of the replies have only text, which will be scored.")
            print_failures(figures["failures"], figures["problems"])
            yield folder, model.name, figures

    def _part_to_score(self, folder: RunFolder) -> Dataset:
        """The first `limit` items, and any others that the folder has a reply to."""
        every = self.dataset.items
        first = every[: self.model.limit]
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
