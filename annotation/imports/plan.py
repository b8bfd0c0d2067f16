"""What a batch would add to a study."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from annotation.imports.checking import Facts
from annotation.models import System
from annotation.quick_sql import Row
from autometrics.reading.batches.contents import Batch, Checked, Checkpoint, Item, Place, SpeakerPrompt
from autometrics.text.markup import has_markup

Outputs = dict[Place, Path | None]
"""A response that is only text has no path, and nor has an output that failed."""
Action = Literal["new", "new_version", "extend", "unchanged", "conflict"]


class SystemSummary(TypedDict):
    name: str
    version: int
    action: Action
    outputs: int
    new_outputs: int
    seconds: float
    failed: NotRequired[int]
    takes: NotRequired[int]
    run: NotRequired[str]
    step: NotRequired[int]


class Summary(TypedDict):
    """What the preview shows, `--json` prints and the batch's row keeps."""

    table: str
    read_as: list[str]
    suggested_pattern: str
    items: int
    new_items: int
    texts_with_markup: int
    new_outputs: int
    new_checkpoints: list[tuple[str, int]]
    adds_something: bool
    languages: dict[str, int]
    sets: dict[str, int]
    systems: list[SystemSummary]
    first_items: list[dict[str, object]]


@dataclass
class SystemPlan:
    name: str
    outputs: Outputs
    version: int
    action: Action
    added: Outputs
    checkpoint: Checkpoint | None = None
    """Its run and step, unless the study already has them."""

    @property
    def label(self) -> str:
        return System(name=self.name, version=self.version).label


@dataclass
class ImportPlan(Checked):
    batch: Batch
    facts: Mapping[str, Facts]
    new_version: bool
    new_items: list[Item] = field(default_factory=list)
    completions: dict[str, Row] = field(default_factory=dict)
    """By the key of an item that the study holds: the prompt, embedding or input audio that it gains."""
    speaker_prompts: list[tuple[str, SpeakerPrompt]] = field(default_factory=list)
    """Those that the study lacks, each with its item's key."""
    systems: list[SystemPlan] = field(default_factory=list)
    audio: dict[str, Path] = field(default_factory=dict)
    """The files to store, by their hashes."""

    @property
    def adds_something(self) -> bool:
        items = self.new_items or self.completions or self.speaker_prompts
        return bool(items or any(one.added or one.checkpoint for one in self.systems))

    def add_audio(self, *paths: Path | None) -> None:
        self.audio |= {sha256: path for path in paths if path and (sha256 := self.hash_of(path))}

    def facts_of(self, path: Path | None) -> Facts | None:
        return None if path is None else self.facts.get(self.batch.name_of(path))

    def hash_of(self, path: Path | None) -> str | None:
        facts = self.facts_of(path)
        return facts.sha256 if facts else None

    def input_of(self, item: Item) -> Path | None:
        """A benchmark's input audio is its item's only turn."""
        return item.turns[0].audio if self.batch.suite and item.turns else None

    def summary(self) -> Summary:
        items = list(self.batch.items.values())
        sizes = Counter(item.test_set for item in items)
        return Summary(
            table=self.batch.table,
            read_as=self.batch.read_as,
            suggested_pattern=self.batch.suggested_pattern,
            items=len(items),
            new_items=len(self.new_items),
            texts_with_markup=sum(has_markup(item.text) for item in items),
            new_outputs=sum(len(system.added) for system in self.systems),
            new_checkpoints=[(one.name, one.version) for one in self.systems if one.checkpoint],
            adds_something=self.adds_something,
            languages=dict(Counter(item.language for item in items).most_common()),
            sets={name: sizes[name] for name in self.batch.sets if any(sizes)},
            systems=[self._system_summary(system) for system in self.systems],
            first_items=[
                {"id": item.id_in_set, "text": item.text or item.question, "turns": len(item.turns)}
                | ({"set": item.test_set} if any(sizes) else {})
                for item in items[:5]
            ],
        )

    def _system_summary(self, system: SystemPlan) -> SystemSummary:
        checked = filter(None, map(self.facts_of, system.outputs.values()))
        summary = SystemSummary(
            name=system.name,
            version=system.version,
            action=system.action,
            outputs=len(system.outputs),
            new_outputs=len(system.added),
            seconds=round(sum(facts.seconds for facts in checked), 1),
        )
        if failed := self.batch.failed(system.name):
            summary["failed"] = len(failed)
        if any(take for _, take in self.batch.systems[system.name]):
            summary["takes"] = max(Counter(key for key, _ in system.outputs).values(), default=0)
        if checkpoint := system.checkpoint or self.batch.checkpoints.get(system.name):
            summary["run"], summary["step"] = checkpoint
        return summary
