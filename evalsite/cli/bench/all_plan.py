"""Reading the PLAN.toml of `bench all`. Its settings are the flags of `bench run` and `table`."""

import math
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

from autometrics.errors import InputError
from autometrics.options import ModelOptions, Options, declared
from autometrics.reading.tables.text import open_text
from evalsite.cli import flags

_Part = TypeVar("_Part", "_File", "PlannedModel", "PlannedSuite", "PlannedTable")
_MOST = {"concurrency": 256, "tries": 10, "timeout": 86_400}
_IN_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a decimal",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


@dataclass(frozen=True, kw_only=True)
class PlannedModel:
    name: str
    model: str = ""
    url: str = ""
    key_variable: str = ""
    dialect: str = "openai"
    function: str = ""
    voice: str = ""
    speech: bool | None = None
    param: dict[str, Any] = field(default_factory=dict)
    concurrency: int | None = None
    per_minute: float | int | None = None
    tries: int = 6
    timeout: float | int = 120

    @property
    def options(self) -> ModelOptions:
        chosen = {name: getattr(self, name) for name in flags.FOR_COLLECTING}
        param = declared(ModelOptions)["param"].checked(self.param)
        return ModelOptions(**chosen | {"model": self.model or self.name, "param": param})


@dataclass(frozen=True, kw_only=True)
class PlannedSuite:
    suite: str
    data: str
    name: str = ""
    language: str | None = None
    limit: int | None = None
    speech: bool | None = None
    use_text: bool = False
    columns: str = ""
    encoding: str = ""


@dataclass(frozen=True, kw_only=True)
class PlannedTable:
    out: str | list[Any] = "table.tex"
    sources: str | list[Any] = field(default_factory=list)
    rows: str | list[Any] = field(default_factory=list)
    columns: str | list[Any] = field(default_factory=list)
    reference: str | list[Any] | None = None
    rename: dict[str, Any] = field(default_factory=dict)
    decimals: int | dict[str, Any] = field(default_factory=dict)
    caption: str = ""


@dataclass(frozen=True, kw_only=True)
class _File:
    models: list[Any]
    suites: list[Any]
    runs: str = "runs"
    options: dict[str, Any] = field(default_factory=dict)
    table: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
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


def texts(written: str | Sequence[object]) -> list[str]:
    return [written] if isinstance(written, str) else list(map(str, written))


def read_plan(path: Path) -> Plan:
    with open_text(path, name=str(path)) as file:
        try:
            whole = _part(_File, tomllib.loads(file.read()), str(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
    models = [_model(each, path, f"{path}, model {n}") for n, each in enumerate(whole.models, 1)]
    suites = [_part(PlannedSuite, each, f"{path}, suite {n}") for n, each in enumerate(whole.suites, 1)]
    _check_names(path, "models", [each.name for each in models])
    _check_names(path, "suites", [each.name or each.suite for each in suites])
    _check_keys(path, models)
    table = _part(PlannedTable, whole.table, f"{path}, [table]")
    return Plan(path, whole.runs, models, suites, _options(whole.options, path), table)


def _beside(plan: Path, written: str) -> Path:
    return plan.parent / Path(written).expanduser()


def _folder(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:80]


def _part(kind: type[_Part], written: object, place: str) -> _Part:
    if not isinstance(written, dict):
        raise InputError(f"{place}: must be a table of settings, under [[models]] or [[suites]].")
    _check_settings(written, get_type_hints(kind), place)
    for each in fields(kind):
        if each.default is each.default_factory is MISSING and not written.get(each.name):
            raise InputError(f"{place}: has no '{each.name}'. Add it.")
    return kind(**written)


def _check_settings(written: Mapping[str, Any], types: Mapping[str, Any], place: str) -> None:
    for name, value in written.items():
        if name not in types:
            raise InputError(f"{place}: there is no setting '{name}'. There are: {', '.join(types)}.")
        options = get_args(types[name]) if isinstance(types[name], UnionType) else [types[name]]
        allowed = [get_origin(each) or each for each in options]
        if type(value) not in allowed:
            wanted = " or ".join(_IN_WORDS[each] for each in allowed if each in _IN_WORDS)
            raise InputError(f"{place}: '{name}' must be {wanted}, not {value!r}.")
        most = _MOST.get(name, math.inf)
        if type(value) in (int, float) and name != "decimals" and not 0 < value <= most:
            limit = f" and at most {most:,}" if name in _MOST else ""
            raise InputError(f"{place}: '{name}' must be above 0{limit}.")


def _model(written: object, plan: Path, place: str) -> PlannedModel:
    model = _part(PlannedModel, written, place)
    if bool(model.url) == bool(model.function):
        raise InputError(f"{place}: give either 'url' or 'function'.")
    if model.key_variable and not os.environ.get(model.key_variable):
        # The value is not shown, in case it is the key itself.
        raise InputError(f"{place}: the environment variable that 'key_variable' names is not set. Set it.")
    file, _, attribute = model.function.rpartition(":")
    return replace(model, function=f"{_beside(plan, file)}:{attribute}") if file.endswith(".py") else model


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
    types = {name: type(getattr(Options, name, "")) for name in flags.FOR_SUITES}
    _check_settings(written, types, f"{plan}, [options]")
    files = {name: _beside(plan, written[name]) for name in ("rubric", "asr", "asr_zh") if written.get(name)}
    rubric = files.pop("rubric", None)
    local = {name: str(file) for name, file in files.items() if file.exists()}
    return flags.options_from(**{**written, **local, "rubric": rubric})
