"""`bench all`: running a PLAN.toml, whose settings are the flags of `bench run` and `table`."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import typer
from pydantic import BeforeValidator, Field, model_validator

from annotation.results.joining import in_set
from annotation.results.observations import Source
from annotation.results.paper_layout import Choices
from annotation.results.sources import from_runs
from autometrics.calling.chat import open_chat_model
from autometrics.errors import InputError
from autometrics.options import ModelOptions, Options, RunFiles
from autometrics.reading.own_files import Written, parse_toml
from autometrics.reading.tables.text import read_text
from autometrics.suites.base import Suite
from autometrics.suites.data import Dataset
from autometrics.suites.scoring import ScoredRun
from evalsite.cli import flags
from evalsite.cli.bench.running import RESULTS, ModelRun, open_suite
from evalsite.cli.output import on_standard_error, print_failures, show_document
from evalsite.cli.table import check_outs, file_of, make_table, read_source

_INCOMPLETE, _BAD_INPUT = 1, 2
_MAY_BE_FILES = ("rubric", "asr", "asr_zh")
# One value may stand without its list.
_Texts = Annotated[
    list[Annotated[str, BeforeValidator(str)]],
    BeforeValidator(lambda written: [written] if isinstance(written, str) else written),
]


class PlannedModel(Written):
    name: str = Field(min_length=1)
    model: str = ""
    url: str = ""
    key_variable: str = ""
    dialect: str = "openai"
    function: str = ""
    voice: str = ""
    speech: bool | None = None
    param: dict[str, Any] = {}
    concurrency: int | None = Field(None, gt=0, le=256)
    per_minute: float | None = Field(None, gt=0)
    tries: int = Field(6, gt=0, le=10)
    timeout: float = Field(120, gt=0, le=86_400)

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if bool(self.url) == bool(self.function):
            raise ValueError("give either 'url' or 'function'")
        if self.key_variable and not os.environ.get(self.key_variable):
            # The value is not shown, in case it is the key itself.
            raise ValueError("the environment variable that 'key_variable' names is not set. Set it")
        return self


class PlannedSuite(Written):
    suite: str = Field(min_length=1)
    data: str = Field(min_length=1)
    name: str = ""
    language: str | None = None
    limit: int | None = Field(None, gt=0)
    speech: bool | None = None
    use_text: bool = False
    columns: str = ""
    encoding: str = ""

    @property
    def heading(self) -> str:
        return self.name or self.suite


class PlannedTable(Written):
    out: _Texts = ["table.tex"]
    sources: _Texts = []
    rows: _Texts = []
    columns: _Texts = []
    reference: _Texts | None = None
    rename: dict[str, Any] = {}
    decimals: int | dict[str, Any] = {}
    caption: str = ""

    @property
    def choices(self) -> Choices:
        decimals = self.decimals if isinstance(self.decimals, dict) else {"": self.decimals}
        return Choices(
            rows=self.rows,
            columns=self.columns,
            references=self.reference,
            names={old: str(new) for old, new in self.rename.items()},
            decimals={name: str(places) for name, places in decimals.items()},
            caption=self.caption,
        )


class _File(Written):
    models: list[PlannedModel] = Field(min_length=1, description="Put each under a [[models]] heading.")
    suites: list[PlannedSuite] = Field(min_length=1, description="Put each under a [[suites]] heading.")
    runs: str = "runs"
    options: dict[str, Any] = {}
    table: PlannedTable = PlannedTable()


class PaperPlan:
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, parse_toml(_File, read_text(path), str(path))
        _check_names(path, "models", [each.name for each in self.file.models])
        _check_names(path, "suites", [each.heading for each in self.file.suites])
        _check_keys(path, self.file.models)
        self.options = self._scoring_options(self.file.options)

    def run(self, limit: int | None, out: Path | None, *, as_json: bool) -> None:
        models, table = self.file.models, self.file.table
        outs = [out] if out else list(map(self._beside, table.out))
        # Whatever can be refused is refused before any reply is paid for.
        check_outs(outs, self.path)
        choices, others = table.choices, list(map(self._other_source, table.sources))
        opened = [(part, *self._open(part)) for part in self.file.suites]
        for model in (each for each in models if each.url):
            open_chat_model(self._model_options(model), model.key_variable).close()
        sources, statuses, has_results = [], [], False
        for model, (part, suite, dataset) in itertools.product(models, opened):
            on_standard_error(f"{model.name} on {part.heading}:")
            folder = self._beside(self.file.runs) / _folder(model.name) / _folder(part.heading)
            calling = replace(self._model_options(model), limit=limit or part.limit)
            speech = part.speech if model.speech is None else model.speech
            planned = ModelRun(suite, dataset, folder, calling, speech, part.use_text, model.key_variable)
            run, status = _scored(planned, self.options, model.name)
            source = _source_of(run, planned, model.name)
            sources.append(in_set(source, part.name) if part.name else source)
            statuses.append(status)
            has_results |= bool(run)
        if has_results:
            rows = choices.rows or ([] if others else [model.name for model in models])
            made = make_table([*sources, *others], replace(choices, rows=rows), outs)
            show_document(made, "json" if as_json else "")
        if any(statuses):
            on_standard_error("Some results are missing or incomplete. Run this again to continue.")
            raise typer.Exit(max(statuses))

    def _beside(self, written: str) -> Path:
        return self.path.parent / Path(written).expanduser()

    def _other_source(self, source: str) -> Source:
        name, equals, rest = source.partition("=")
        beside = f"{name}={self._beside(rest)}" if equals else str(self._beside(source))
        return read_source(beside if file_of(beside) else source)

    def _open(self, part: PlannedSuite) -> tuple[Suite, Dataset]:
        columns, encoding = ([each] if each else [] for each in (part.columns, part.encoding))
        files = RunFiles(part.suite, self._beside(part.data), None, part.language, columns, encoding)
        try:
            return open_suite(files)[:2]
        except InputError as error:
            raise InputError(f"{self.path}, suite '{part.heading}': {error}") from None

    def _model_options(self, model: PlannedModel) -> ModelOptions:
        chosen = model.model_dump() | {"model": model.model or model.name}
        file, _, attribute = model.function.rpartition(":")
        if file.endswith(".py"):
            chosen["function"] = f"{self._beside(file)}:{attribute}"
        return flags.options_from(ModelOptions, chosen)

    def _scoring_options(self, written: Mapping[str, Any]) -> Options:
        files = {name: self._beside(str(written[name])) for name in _MAY_BE_FILES if written.get(name)}
        local = {name: file for name, file in files.items() if name == "rubric" or file.exists()}
        try:
            if unknown := [name for name in written if name not in flags.FOR_SUITES]:
                known = ", ".join(flags.FOR_SUITES)
                raise InputError(f"there is no setting '{unknown[0]}'. There are: {known}.")
            return flags.options_from(Options, {**written, **local})
        except InputError as error:
            raise InputError(f"{self.path}, [options]: {error}") from None


def _scored(planned: ModelRun, options: Options, system: str) -> tuple[ScoredRun | None, int]:
    """With its exit status. One run's trouble does not stop the others, though Ctrl-C does."""
    try:
        [run] = planned.score(options, system).all_runs
    except InputError as error:
        on_standard_error(f"Error: {error}")
        return None, _BAD_INPUT
    except typer.Exit as stop:
        if stop.exit_code != _INCOMPLETE:
            raise
        return None, _INCOMPLETE
    print_failures(run.failures, run.problems)
    return run, 0 if run.is_whole else _INCOMPLETE


def _source_of(run: ScoredRun | None, planned: ModelRun, system: str) -> Source:
    """A model with no results still has its row, in which every item waits to be scored."""
    items = planned.dataset.items[: planned.model.limit]
    waiting = {} if run else {system: [item.key for item in items]}
    run = run or ScoredRun(planned.suite, Dataset(items), system)
    return from_runs([run], str(planned.out / RESULTS), waiting)


def _folder(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:80]


def _check_names(path: Path, what: str, names: Sequence[str]) -> None:
    folders = [_folder(name).casefold() for name in names]
    for name, folder in zip(names, folders, strict=True):
        if not folder or folders.count(folder) > 1:
            raise InputError(
                f"{path}: give each of the {what} a 'name' of its own, for its folder: '{name}' is not."
            )


def _check_keys(path: Path, models: Sequence[PlannedModel]) -> None:
    try:
        hosts = {urlsplit(each.url).netloc for each in models if each.url and not each.key_variable}
    except ValueError as error:
        raise InputError(f"{path}: a model's 'url' is no address ({error}).") from None
    if len(hosts) > 1 and os.environ.get("EARWITNESS_MODEL_KEY"):
        raise InputError(
            f"{path}: the key in EARWITNESS_MODEL_KEY would go to {len(hosts)} hosts. Unset it, and give "
            "each model that needs a key a 'key_variable'."
        )
