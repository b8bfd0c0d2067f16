"""`earwitness bench collect`, and `bench run`, which goes on to score what it has collected."""

import json
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import ModelError
from autometrics.options import ModelOptions, Options
from evalsite.cli import flags
from evalsite.cli.bench.arguments import Data, Language, Limit, SuiteName, open_suite
from evalsite.cli.bench.score import Chart, UseText, print_failures, report_run, score_run
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import check_chart, progress, warn

if TYPE_CHECKING:
    from autometrics.calling.collecting import Watcher
    from autometrics.suites.base import Suite
    from autometrics.suites.collecting import RunFolder
    from autometrics.suites.data import BenchItem, Dataset
    from autometrics.suites.scoring import ScoredRun

RESULTS = "results.json"
_INTERRUPTED = 130
_STOPPING = "Stopping: waiting for the replies in flight. Press Ctrl-C again to lose them."

_Run = Annotated[
    Path, typer.Option("--out", metavar="RUN", help="The run's folder. Name it again to resume.")
]
_Speech = Annotated[bool | None, typer.Option(help="Ask for spoken replies. Default: as the protocol does.")]


@flags.takes(*flags.FOR_COLLECTING)
def collect(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
    limit: Limit = None,
    model: ModelOptions = flags.NO_MODEL,
    speech: _Speech = None,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Send each item to a model and save its reply. It resumes, and exits 1 if any item has none."""
    found, dataset, _ = open_suite(suite, data, language, columns, encoding)
    with ModelRun(found, dataset, out, model, limit, speech).collected() as (_, _, figures):
        written = json.dumps({**figures, "folder": str(out)}, indent=2, ensure_ascii=False)
        print(written if as_json else f"{_summary(figures)} In {out}.")
    exit_if_stopped(figures)
    if figures["failed"]:
        raise typer.Exit(1)


@flags.takes(*flags.FOR_COLLECTING, *flags.FOR_SUITES)
def run(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
    limit: Limit = None,
    model: ModelOptions = flags.NO_MODEL,
    speech: _Speech = None,
    use_text: UseText = False,
    chart: Chart = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Collect a model's replies, transcribe them and score them. It resumes where it stopped."""
    if chart:
        check_chart(chart)
    found, dataset, _ = open_suite(suite, data, language, columns, encoding)
    with ModelRun(found, dataset, out, model, limit, speech).scored(options, use_text=use_text) as scored:
        report_run(scored, as_json=as_json, out=out / RESULTS, chart=chart)


@dataclass(frozen=True)
class ModelRun:
    """One model on one suite. Its folder, `out`, is held until a method's block ends."""

    suite: "Suite"
    dataset: "Dataset"
    out: Path
    model: ModelOptions
    limit: int | None
    speech: bool | None
    key_variable: str = ""

    @contextmanager
    def scored(self, options: Options, *, use_text: bool) -> Iterator["ScoredRun"]:
        """Exits if it was stopped, or has nothing to score."""

        def check(waiting: Sequence["BenchItem"], spoken: bool) -> None:
            _check_scorers(self.suite, waiting, options, transcribes=spoken and not use_text)

        with self.collected(check) as (folder, name, figures):
            print(_summary(figures), file=sys.stderr)
            exit_if_stopped(figures)
            if not figures["collected"] + figures["kept"]:
                raise typer.Exit(1)
            part = _part_to_score(self.dataset, folder, self.limit)
            yield score_run(
                self.suite, part, self.out, options, system=name, use_text=use_text, store_transcripts=True
            )

    @contextmanager
    def collected(
        self, check: Callable[[Sequence["BenchItem"], bool], None] = lambda waiting, spoken: None
    ) -> Iterator[tuple["RunFolder", str, dict[str, Any]]]:
        """Gives the folder, the model's name and the counts. `check` precedes any request."""
        from autometrics.calling import collecting
        from autometrics.suites.collecting import open_chat_model, open_run, reply_figures

        spoken = self.suite.wants_speech if self.speech is None else self.speech
        items = self.dataset.items[: self.limit]
        with ExitStack() as held:
            with watching("Collecting") as watcher, open_chat_model(self.model, self.key_variable) as model:
                settings = {**model.settings, "speech": spoken}
                folder = held.enter_context(open_run(self.out, self.suite, self.dataset.items, settings))
                if waiting := folder.waiting(items):
                    check(waiting, spoken)
                if count := sum(not item.audio for item in waiting):
                    warn(f"The data names no audio for {count:,} of the items, so they are asked in text.")
                jobs = [folder.job(item, model, speech=spoken) for item in items]
                figures = reply_figures(
                    collecting.collect(model, folder, jobs, watcher), folder.replies(jobs)
                )
            if spoken and (bare := figures["text_only"]):
                warn(
                    f"Speech was asked for, but {bare:,} of the replies have only text, which will be scored."
                )
            print_failures(figures["failures"], figures["problems"])
            yield folder, model.name, figures


@contextmanager
def watching(doing: str) -> Iterator["Watcher"]:
    """Shows progress. What a user's function prints goes to standard error, clear of any JSON."""
    from autometrics.calling.collecting import Watcher

    # Schedulers and containers stop a job with SIGTERM.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr), progress(doing) as show:
            yield Watcher(show, lambda: warn(_STOPPING))
    finally:
        signal.signal(signal.SIGTERM, previous)


def exit_if_stopped(figures: Mapping[str, Any]) -> None:
    if figures["interrupted"] or figures["problems"]:
        print("Run this again to continue. No reply that was saved is asked for twice.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED if figures["interrupted"] else 1)


def counted(figures: Mapping[str, Any], *names: str) -> str:
    return ", ".join(f"{figures[name]:,} {name.replace('_', ' ')}" for name in names if figures[name])


def _summary(figures: Mapping[str, Any]) -> str:
    sentences = [f"Replies: {counted(figures, 'collected', 'kept', 'failed', 'not_sent')}."]
    if unusual := counted(figures, "empty", "refused", "cut_off"):
        sentences.append(f"Among them: {unusual}.")
    if (latency := figures["latency_seconds"])["median"] is not None:
        sentences.append(f"Latency: median {latency['median']} s, 95th percentile {latency['p95']} s.")
    return " ".join(sentences)


def _check_scorers(
    suite: "Suite", items: Sequence["BenchItem"], options: Options, *, transcribes: bool
) -> None:
    """Replies are not paid for until the later phases are known to work."""
    import numpy as np

    from autometrics.asr.base import RATE
    from autometrics.audio.sound import Sound
    from autometrics.cache import Cache
    from autometrics.judge import probe
    from autometrics.toolkit import Toolkit

    languages = sorted({item.language for item in items})
    with Cache() as cache:
        toolkit = Toolkit(cache, options)
        try:
            for language in languages:
                suite.recipe(language, toolkit)
            if suite.needs_judge(items):
                probe(options)
            for language in languages if transcribes else ():
                # Only hearing something shows that the weights load and know the language.
                toolkit.recogniser(language).transcribe(Sound(np.zeros(RATE, np.float32), RATE), language)
        except ModelError as error:
            print(f"Error: {error}\nNothing was sent to the model under test.", file=sys.stderr)
            raise typer.Exit(1) from None


def _part_to_score(dataset: "Dataset", folder: "RunFolder", limit: int | None) -> "Dataset":
    """The first `limit` items, and any others that the folder has a reply to."""
    items = [
        item
        for place, item in enumerate(dataset.items)
        if limit is None or place < limit or folder.has_reply(item.key)
    ]
    if len(items) == len(dataset.items):
        return dataset
    note = f"Only {len(items):,} of the {len(dataset.items):,} items were run (--limit)."
    return replace(dataset, items=items, notes=[*dataset.notes, note])
