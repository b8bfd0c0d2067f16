"""Sets that start as text: speaking them, and writing them as our plain table."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from autometrics.audio.sound import without_clipping
from autometrics.building import Built, OnProgress, count_labels
from autometrics.building.mixing import LONGEST_SECONDS, RATE
from autometrics.building.voices import Voices
from autometrics.errors import InputError
from autometrics.storing import whole_folder
from autometrics.suites.data import BenchItem

Record = dict[str, Any]
"""One row of the plain table."""


def speak_set(
    items: Sequence[BenchItem],
    source: Path,
    out: Path,
    voices: Voices,
    *,
    on_progress: OnProgress = lambda done, total: None,
) -> Built:
    """`items` were read from `source`. Raises InputError or ModelError."""
    with whole_folder(out) as draft:
        if bare := [item.key for item in items if not item.question]:
            raise InputError(f"{source} has no text to speak for these items: {', '.join(bare)}.")
        records = [_record(item) for item in items]
        require_voices(map(_spoken_language, records), voices)
        return write_set(records, draft, voices, on_progress=on_progress)


def require_voices(languages: Iterable[str], voices: Voices) -> None:
    if absent := sorted({language for language in languages if not voices.find(language)}):
        flags = " ".join(f"--voice {language}=VOICE" for language in absent)
        raise InputError(f"No voice speaks {' or '.join(absent)}. Pass {flags}.")


def write_set(records: Sequence[Record], folder: Path, voices: Voices, *, on_progress: OnProgress) -> Built:
    """With no voices, the set stays text."""
    lines, problems, long = [], [], []
    for number, record in enumerate(records, 1):
        if voices:
            voice = voices.speaking(_spoken_language(record))
            try:
                sound = without_clipping(voice.say(record["question"]).resampled(RATE))
            except InputError as error:
                problems.append(f"{record['id']}: {error}")
                continue
            name = f"audio/{number:05}.wav"
            (folder / "audio").mkdir(exist_ok=True)
            (folder / name).write_bytes(sound.to_wav())
            record = {**record, "audio": name, "spoken": True, "voice": voice.name}
            long += [record["id"]] * (sound.seconds > LONGEST_SECONDS)
            on_progress(number, len(records))
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    if problems:
        raise InputError("\n  ".join(["Nothing was built. These items could not be spoken:", *problems]))
    (folder / "items.jsonl").write_text("".join(lines), "utf-8", errors="replace")
    warning = f"These last over {LONGEST_SECONDS} s, which some models refuse, and were left whole: "
    balance = count_labels(pair for record in records for pair in _groups(record))
    return Built(len(records), balance, [f"{warning}{', '.join(long)}."] if long else [])


def _spoken_language(record: Record) -> str:
    return str(record.get("source_language") or record["language"])


def _groups(record: Record) -> Iterable[tuple[str, str]]:
    if record.get("source_language"):
        yield "direction", f"{record['source_language']} to {record['language']}"
    else:
        yield "language", record["language"]
    if record.get("category"):
        yield "category", record["category"]


def _record(item: BenchItem) -> Record:
    record = {
        "id": item.key,
        "question": item.question,
        "reference": item.facts.get("references") or item.reference,
        "language": item.language,
        "category": item.groups.get("category"),
        "source_language": item.facts.get("source_language"),
        "target_language": item.language if "source_language" in item.facts else None,
        "model_generated": item.model_generated,
    }
    return {column: value for column, value in record.items() if value or column == "reference"}
