"""What a batch holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set
from autometrics.reading.patterns import step_in

_Audio = TypeVar("_Audio", covariant=True)
Severity = Literal["error", "warning"]
Place = tuple[str, str]
"""An output's item, and the name of its take if it has one."""


class Problem(NamedTuple):
    severity: Severity
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message


@dataclass(kw_only=True)
class Checked:
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def add_error(self, file: str, message: str, line: int | None = None) -> None:
        self.problems.append(Problem("error", file, line, message))

    def add_warning(self, file: str, message: str, line: int | None = None) -> None:
        self.problems.append(Problem("warning", file, line, message))


@dataclass(frozen=True, slots=True)
class Turn(Generic[_Audio]):
    speaker: str = ""
    text: str = ""
    audio: _Audio | None = None


class SpeakerPrompt(NamedTuple, Generic[_Audio]):
    """The voice of one speaker in a dialogue. `speaker` is the 1 of `[S1]`."""

    speaker: int
    text: str
    audio: _Audio


@dataclass(frozen=True, slots=True)
class Item:
    key: str
    text: str
    language: str
    speaker: str = ""
    prompt_text: str = ""
    prompt_audio: Path | None = None
    prompt_embedding: Mapping[str, Any] | None = None
    speaker_prompts: tuple[SpeakerPrompt[Path], ...] = ()
    instruction: str = ""
    turns: tuple[Turn[Path], ...] = ()
    question: str = ""
    reference: str = ""
    tags: list[str] = field(default_factory=list)
    line: int | None = None
    table: str = ""
    """The file that `line` is in."""
    test_set: str = ""
    """If it has one, its key is the set's name, a slash and its id."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """With `file_name`, as in a benchmark's BenchItem."""
    file_name: str = ""

    @property
    def id_in_set(self) -> str:
        return id_in_set(self.key, self.test_set)

    @property
    def input_audio(self) -> list[Path]:
        return [*self.all_prompt_audio, *(turn.audio for turn in self.turns if turn.audio)]

    @property
    def all_prompt_audio(self) -> list[Path]:
        return [path for path in (self.prompt_audio, *(one.audio for one in self.speaker_prompts)) if path]


class Checkpoint(NamedTuple):
    run: str
    step: int


@dataclass
class Batch(Checked):
    """Paths are valid only while the batch is open."""

    root: Path
    table: str = ""
    items: dict[str, Item] = field(default_factory=dict)
    systems: dict[str, dict[Place, Path]] = field(default_factory=dict)
    name: str = ""
    read_as: list[str] = field(default_factory=list)
    """For each table, one line that says how it was read."""
    suggested_pattern: str = ""
    extra_files: list[str] = field(default_factory=list)
    """Audio that answers no item."""
    names: dict[Path, str] = field(default_factory=dict)
    """For audio that was taken out of a table."""
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    synthesis: dict[str, dict[Place, dict[str, Any]]] = field(default_factory=dict)
    """What `earwitness synth` logged, by system: the times, or an `error`."""
    suite: str = ""
    """If it is a benchmark run. It then has one system, and may have the data's `notes`."""
    notes: list[str] = field(default_factory=list)
    replies: dict[str, str] = field(default_factory=dict)
    """The text of each of a run's responses, by item. Those that were spoken are in `systems` too."""
    dialogues_in_other_shards: frozenset[str] = frozenset()
    """Their languages. Every shard must be scored under the same recipes."""

    @property
    def dialogue_languages(self) -> frozenset[str]:
        own = {item.language for item in self.items.values() if item.speaker_prompts}
        return self.dialogues_in_other_shards | own

    @property
    def sets(self) -> list[str]:
        return sorted({item.test_set for item in self.items.values()}, key=natural_order)

    def failed(self, system: str) -> list[Place]:
        """The items and takes for which the system was asked, and gave no audio."""
        return [place for place, facts in self.synthesis.get(system, {}).items() if "error" in facts]

    def add_output(self, system: str, key: str, take: str, path: Path) -> Path:
        """Gives the file that is kept: this one, unless the output has one already."""
        return self.systems.setdefault(system, {}).setdefault((key, take), path)

    def name_system(self, fields: Mapping[str, str], *, run: str, folder: str = "") -> str:
        """The system that a path's fields or a row's cells describe. A checkpoint is noted as one.

        `run` is the one stated for the whole batch, and `folder` the name that `--audio` gave.
        """
        parts = (fields.get("run") or (run if fields.get("step") else ""), fields.get("system"))
        name = "-".join(dict.fromkeys(filter(None, parts))) or folder or self.name
        if not (written := fields.get("step")):
            return name
        if (step := step_in(written)) is None:
            return f"{name}-{written}"
        self.checkpoints[f"{name}-{step}"] = Checkpoint(name, step)
        return f"{name}-{step}"

    def rename_system(self, old: str, new: str) -> None:
        by_system: list[dict[str, Any]] = [self.systems, self.synthesis, self.checkpoints]
        for each in by_system:
            if old in each:
                each[new] = each.pop(old)

    def name_of(self, path: Path) -> str:
        """A file's path as its owner knows it."""
        return self.names.get(path) or str(path).removeprefix(f"{self.root}/")


def some_of(names: list[str], *, limit: int = 5) -> str:
    """The first few names, for a message."""
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")
