"""`earwitness bench collect`."""

import json
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from evalsite.cli.bench import model_choice as choice
from evalsite.cli.bench.arguments import AsJson, Data, Language, SuiteName, open_suite, warn
from evalsite.cli.bench.transcribe import print_failures
from evalsite.cli.flags import ColumnsOfEach, EncodingOfEach
from evalsite.cli.progress import progress

if TYPE_CHECKING:
    from autometrics.calling.model import Model
    from autometrics.suites.collected import RunFolder
    from autometrics.suites.collecting import Collected, Plan
    from autometrics.suites.data import BenchItem


_INTERRUPTED = 130
_STOPPING = "Stopping: waiting for the replies in flight. Press Ctrl-C again to lose them."


def collect(
    suite: SuiteName,
    data: Data,
    out: choice.Run,
    language: Language = None,
    limit: choice.Limit = None,
    model: choice.Name = "",
    url: choice.Url = "",
    dialect: choice.Dialect = "openai",
    function: choice.Function = "",
    speech: choice.Speech = None,
    voice: choice.Voice = "",
    parameters: choice.Parameters = None,
    concurrency: choice.Concurrency = None,
    per_minute: choice.PerMinute = None,
    tries: choice.Tries = 6,
    timeout: choice.Timeout = 120,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Send each item to a model and save its reply. It resumes, and exits 1 if any item has none."""
    from autometrics.suites.collected import open_run
    from autometrics.suites.collecting import Plan

    found, dataset = open_suite(suite, data, language, columns, encoding)
    spoken = found.wants_speech if speech is None else speech
    with (
        choice.chosen_model(
            name=model,
            url=url,
            dialect=dialect,
            function=function,
            voice=voice,
            parameters=parameters,
            tries=tries,
            timeout=timeout,
        ) as chosen,
        open_run(out, found, dataset.items, {**chosen.settings, "speech": spoken}) as folder,
    ):
        plan = Plan(speech=spoken, concurrency=concurrency or chosen.usual_concurrency, per_minute=per_minute)
        done = collect_into(folder, chosen, dataset.items[:limit], plan)
    if as_json:
        print(json.dumps({**done.as_dict(), "folder": str(out)}, indent=2, ensure_ascii=False))
    else:
        print(f"{summary(done)} In {out}.")
    exit_if_stopped(done)
    if done.failures:
        raise typer.Exit(1)


def collect_into(
    folder: "RunFolder", model: "Model", items: Sequence["BenchItem"], plan: "Plan"
) -> "Collected":
    """Collect with progress, and say on standard error what went wrong."""
    from autometrics.samples import Failure
    from autometrics.suites.collecting import collect_replies

    if unspoken := sum(not item.audio for item in folder.waiting(items)):
        warn([f"The data names no audio for {unspoken:,} of the items, so they are asked in text."])
    # Schedulers and containers stop a job with SIGTERM.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress("Collecting") as show:
            done = collect_replies(
                model, folder, items, plan, on_progress=show, on_interrupt=lambda: warn([_STOPPING])
            )
    finally:
        signal.signal(signal.SIGTERM, previous)
    if plan.speech and (count := done.as_dict()["text_only"]):
        warn([f"Speech was asked for, but {count:,} of the replies have only text, which will be scored."])
    print_failures({key: Failure(reason) for key, reason in done.failures.items()}, done.problems)
    return done


def summary(done: "Collected") -> str:
    figures = done.as_dict()

    def counted(*names: str) -> str:
        return ", ".join(f"{figures[name]:,} {name.replace('_', ' ')}" for name in names if figures[name])

    sentences = [f"Replies: {counted('collected', 'kept', 'failed', 'not_sent')}."]
    if unusual := counted("empty", "refused", "cut_off"):
        sentences.append(f"Among them: {unusual}.")
    if done.records:
        sentences.append(
            "Latency: median {median} s, 95th percentile {p95} s.".format(**figures["latency_seconds"])
        )
    return " ".join(sentences)


def exit_if_stopped(done: "Collected") -> None:
    if done.interrupted or done.problems:
        print("Run this again to continue. No reply that was saved is asked for twice.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED if done.interrupted else 1)
