"""Listening to a batch's files: which decode, which are silent, and which are the same."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from annotation.models import Audio
from autometrics.audio.sound import AudioError, decode, file_hash
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.reading.batches.contents import Batch, some_of
from autometrics.reading.batches.files import LIMITS

Progress = Callable[[int, int, str], None]
"""Told the files done, the files in all and the step's name."""


class Facts(NamedTuple):
    """An Audio row, before it is stored, and what else the check learnt."""

    sha256: str
    size: int
    seconds: float
    sample_rate: int
    silent: bool
    warning: str

    def as_row(self) -> Audio:
        return Audio(**{name: value for name, value in self._asdict().items() if name != "warning"})


def check_audio(batch: Batch, facts: dict[str, Facts], progress: Progress) -> None:
    """Decode each file that `facts` lacks, one at a time, and add what is wrong to the batch's problems."""
    paths = {path: "input" for item in batch.items.values() for path in item.input_audio}
    paths |= {path: "output" for outputs in batch.systems.values() for path in outputs.values()}
    for done, (path, role) in enumerate(paths.items()):
        progress(done, len(paths), "Checking")
        name = batch.name_of(path)
        try:
            facts[name] = facts.get(name) or _measure(path)
        except AudioError as error:
            if batch.suite and role == "input":  # scoring does not need it
                batch.add_warning(name, f"{error}, so it is left out.")
            else:
                batch.add_error(name, f"{error}. Replace the file, or leave it out.")
            continue
        if facts[name].warning:
            batch.add_warning(name, facts[name].warning)
        elif facts[name].silent and role == "output":
            batch.add_warning(name, "is silent. It is still scored and rated, as the system's answer.")
        elif facts[name].silent:
            batch.add_warning(name, "is silent, so it is of no use as a prompt or an earlier turn.")
    progress(len(paths), len(paths), "Checking")
    _note_duplicates(batch, facts)
    for system, outputs in batch.systems.items():
        checked = (facts.get(batch.name_of(path)) for path in outputs.values())
        if low := low_rate_warning(each.sample_rate for each in checked if each):
            batch.add_warning(system, low)


def _measure(path: Path) -> Facts:
    sound = decode(path, max_seconds=LIMITS.clip_seconds)
    return Facts(
        file_hash(path), path.stat().st_size, sound.seconds, sound.rate, sound.is_silent, sound.warning
    )


def _note_duplicates(batch: Batch, facts: dict[str, Facts]) -> None:
    first: dict[str, str] = {}
    copies: dict[str, list[str]] = defaultdict(list)
    for outputs in batch.systems.values():
        for (key, _), path in outputs.items():
            name = batch.name_of(path)
            if name not in facts:
                continue
            sha256, item = facts[name].sha256, batch.items.get(key)
            if (original := first.setdefault(sha256, name)) != name:
                copies[original].append(name)
            prompts = (facts.get(batch.name_of(path)) for path in (item.all_prompt_audio if item else ()))
            if any(prompt and prompt.sha256 == sha256 for prompt in prompts):
                batch.add_warning(name, "is a duplicate of its item's prompt audio. It is still imported.")
    for original, names in copies.items():
        batch.add_warning(original, f"has exact duplicates, still imported: {some_of(names, limit=50)}.")
