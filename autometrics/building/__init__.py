"""Building new benchmark sets."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from autometrics.audio.sound import Sound
from autometrics.building.voices import Voices


@dataclass
class NewSet:
    """A set that is being built in `folder`, and what its user is to be told.

    Whatever fills it raises InputError or ModelError.
    """

    folder: Path
    voices: Voices
    on_progress: Callable[..., object]
    """Told how many are done, of how many, and perhaps what is being done now."""
    items: int = 0
    warnings: list[str] = field(default_factory=list)
    labels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def balance(self) -> dict[str, dict[str, int]]:
        """For each task or field, how many items have each label, the commonest first."""
        return {group: dict(counts.most_common()) for group, counts in self.labels.items()}

    def count(self, labels: dict[str, str]) -> None:
        """One more item."""
        self.items += 1
        for group, label in labels.items():
            self.labels[group][label] += 1

    def write_audio(self, name: str, sound: Sound) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(sound.to_wav())

    def write_json(self, name: str, values: Iterable[object], indent: int | None = None) -> None:
        """Each value ends with a new line."""
        text = "".join(json.dumps(value, ensure_ascii=False, indent=indent) + "\n" for value in values)
        (self.folder / name).write_text(text, "utf-8", errors="replace")
