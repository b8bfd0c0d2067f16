"""`earwitness bench run`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from autometrics.options import Options
from evalsite.cli import flags
from evalsite.cli.bench import model_choice as choice
from evalsite.cli.bench.arguments import AsJson, Data, Language, SuiteName, open_suite
from evalsite.cli.bench.collect import collect_into, exit_if_stopped, summary
from evalsite.cli.bench.score import Chart, UseText, report_run, score_run
from evalsite.cli.flags import ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import check_chart

if TYPE_CHECKING:
    from autometrics.calling.model import Model
    from autometrics.suites.base import Suite
    from autometrics.suites.collected import RunFolder
    from autometrics.suites.data import BenchItem, Dataset
    from autometrics.suites.scoring import ScoredRun


RESULTS = "results.json"


@flags.takes(*flags.FOR_SUITES)
def run(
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
    found, dataset = open_suite(suite, data, language, columns, encoding)
    chosen = choice.chosen_model(
        name=model,
        url=url,
        dialect=dialect,
        function=function,
        voice=voice,
        parameters=parameters,
        tries=tries,
        timeout=timeout,
    )
    with collected_and_scored(
        found,
        dataset,
        out,
        chosen,
        options,
        limit=limit,
        speech=speech,
        concurrency=concurrency,
        per_minute=per_minute,
        use_text=use_text,
    ) as scored:
        report_run(scored, as_json=as_json, out=out / RESULTS, chart=chart)


@contextmanager
def collected_and_scored(
    suite: "Suite",
    dataset: "Dataset",
    out: Path,
    model: AbstractContextManager["Model"],
    options: Options,
    *,
    limit: int | None,
    speech: bool | None,
    concurrency: int | None,
    per_minute: float | None,
    use_text: bool,
) -> Iterator["ScoredRun"]:
    """The run's folder is held until the block ends. Exits if it was stopped, or has nothing to score."""
    from autometrics.suites.collected import open_run
    from autometrics.suites.collecting import Plan

    spoken = suite.wants_speech if speech is None else speech
    with ExitStack() as held:
        with model as chosen:
            settings = {**chosen.settings, "speech": spoken}
            folder = held.enter_context(open_run(out, suite, dataset.items, settings))
            if waiting := folder.waiting(dataset.items[:limit]):
                _check_scorers(suite, waiting, options, transcribes=spoken and not use_text)
            at_once = concurrency or chosen.usual_concurrency
            plan = Plan(speech=spoken, concurrency=at_once, per_minute=per_minute)
            done = collect_into(folder, chosen, dataset.items[:limit], plan)
        print(summary(done), file=sys.stderr)
        exit_if_stopped(done)
        if not done.records:
            raise typer.Exit(1)
        part = _part_to_score(dataset, folder, limit)
        yield score_run(
            suite, part, out, options, system=chosen.name, use_text=use_text, store_transcripts=True
        )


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
    from autometrics.weights import ModelError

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
