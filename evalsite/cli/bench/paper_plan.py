"""Reading the PLAN.toml of `bench all`. Its settings are the flags of `bench run` and `table`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from autometrics.errors import InputError
from autometrics.options import ModelOptions, Options, declared
from autometrics.reading.own_files import Written, parse_toml
from autometrics.reading.tables.text import read_text
from evalsite.cli import flags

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

    @property
    def options(self) -> ModelOptions:
        chosen = {name: getattr(self, name) for name in flags.FOR_COLLECTING}
        param = declared(ModelOptions)["param"].checked(self.param)
        chosen |= {"model": self.model or self.name, "param": param}
        return ModelOptions(**chosen)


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


class PlannedTable(Written):
    out: _Texts = ["table.tex"]
    sources: _Texts = []
    rows: _Texts = []
    columns: _Texts = []
    reference: _Texts | None = None
    rename: dict[str, Any] = {}
    decimals: int | dict[str, Any] = {}
    caption: str = ""


class _File(Written):
    models: list[PlannedModel] = Field(min_length=1, description="Put each under a [[models]] heading.")
    suites: list[PlannedSuite] = Field(min_length=1, description="Put each under a [[suites]] heading.")
    runs: str = "runs"
    options: dict[str, Any] = {}
    table: PlannedTable = PlannedTable()


@dataclass(frozen=True)
class PaperPlan:
    path: Path
    runs: str
    models: list[PlannedModel]
    suites: list[PlannedSuite]
    options: Options
    table: PlannedTable

    def beside(self, written: str) -> Path:
        return _beside(self.path, written)

    def folder_of(self, model: PlannedModel, suite: PlannedSuite) -> Path:
        return self.beside(self.runs) / _folder(model.name) / _folder(suite.name or suite.suite)


def read_plan(path: Path) -> PaperPlan:
    whole = parse_toml(_File, read_text(path), str(path))
    _check_names(path, "models", [each.name for each in whole.models])
    _check_names(path, "suites", [each.name or each.suite for each in whole.suites])
    _check_keys(path, whole.models)
    models = [_with_function_beside(path, model) for model in whole.models]
    return PaperPlan(path, whole.runs, models, whole.suites, _options(whole.options, path), whole.table)


def _beside(plan: Path, written: str) -> Path:
    return plan.parent / Path(written).expanduser()


def _folder(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:80]


def _with_function_beside(plan: Path, model: PlannedModel) -> PlannedModel:
    file, _, attribute = model.function.rpartition(":")
    found = {"function": f"{_beside(plan, file)}:{attribute}"} if file.endswith(".py") else {}
    return model.model_copy(update=found)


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


def _options(written: dict[str, Any], plan: Path) -> Options:
    if unknown := [name for name in written if name not in flags.FOR_SUITES]:
        known = ", ".join(flags.FOR_SUITES)
        raise InputError(f"{plan}, [options]: there is no setting '{unknown[0]}'. There are: {known}.")
    files = {
        name: _beside(plan, str(written[name])) for name in ("rubric", "asr", "asr_zh") if written.get(name)
    }
    local = {name: file for name, file in files.items() if name == "rubric" or file.exists()}
    try:
        return flags.options_from(**written | local)
    except InputError as error:
        raise InputError(f"{plan}, [options]: {error}") from None
