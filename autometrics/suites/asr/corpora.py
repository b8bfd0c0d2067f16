"""LibriSpeech, AIShell-1 and WenetSpeech, as they unpack. Where there are test splits, only they are read."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.suites.asr.kaldi import id_lines
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.layout import files_under, left_out


def read_librispeech(chapters: Sequence[Path], language: str | None) -> Dataset:
    splits = {chapter: _librispeech_split(chapter) for chapter in chapters}
    wanted = {split for split in splits.values() if split.startswith("test")} or set(splits.values())
    items = []
    for chapter in (chapter for chapter in chapters if splits[chapter] in wanted):
        for key, (_, text) in id_lines(chapter).items():
            flac, wav = (chapter.parent / f"{key}{suffix}" for suffix in (".flac", ".wav"))
            items.append(
                BenchItem(
                    key=key,
                    language=language or "en",
                    reference=text,
                    groups=_groups("LibriSpeech", splits[chapter]),
                    audio=wav if wav.exists() and not flac.exists() else flac,
                )
            )
    return Dataset(items, left_out("they are not test splits", sorted(set(splits.values()) - wanted)))


def read_aishell(transcript: Path, language: str | None, *, split: str = "") -> Dataset:
    """One transcript covers every split, and only the audio's folders tell them apart."""
    texts = {key: text for key, (_, text) in id_lines(transcript, "zh").items()}
    wav = transcript.absolute().parent.parent / "wav"
    present = [name for name in ("test", "dev", "train") if (wav / name).is_dir()]
    split = split or next(iter(present), "")
    audio = {file.stem: file for file in files_under(wav / split) if file.suffix == ".wav"} if split else {}
    items = [
        BenchItem(
            key=key,
            language=language or "zh",
            reference=text,
            groups=_groups("AIShell-1", split),
            audio=audio.get(key),
        )
        for key, text in texts.items()
        if key in audio or not split
    ]
    if not split:
        return Dataset(
            items, [f"{wav} has no test, dev or train folder, so every line of the transcript counts."]
        )
    return Dataset(items, left_out("the transcript lacks them", sorted(audio.keys() - texts.keys())))


def read_wenetspeech(path: Path, language: str | None) -> Dataset:
    """Streams the file, and keeps the segments of its TEST subsets, or else of DEV."""
    tests: list[BenchItem] = []
    development: list[BenchItem] = []
    for number, recording in enumerate(_recordings(path), 1):
        try:
            for segment in recording.get("segments") or ():
                for subset in segment.get("subsets") or ():
                    if subset.startswith("TEST") or (subset == "DEV" and not tests):
                        item = _segment(segment, path.parent / recording["path"], subset, language or "zh")
                        (development if subset == "DEV" else tests).append(item)
                        break
        except KeyError as error:
            raise InputError(f"{path}: recording {number} lacks {error}, which WenetSpeech has.") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{path}: recording {number} is not in WenetSpeech's form ({error}).") from error
    if not tests and not development:
        raise InputError(f"{path} has no segment whose 'subsets' holds TEST_NET, TEST_MEETING or DEV.")
    return Dataset(tests or development)


def _groups(corpus: str, split: str) -> dict[str, str]:
    return {"corpus": f"{corpus} {split}".strip(), "category": split or "all"}


def _librispeech_split(chapter: Path) -> str:
    folders = reversed(chapter.absolute().parts[-4:-1])
    return next((name for name in folders if name.startswith(("test-", "dev-", "train-"))), "")


def _recordings(path: Path) -> Iterator[Any]:
    import ijson

    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        try:
            yield from ijson.items(file, "audios.item", use_float=True)
        except (ijson.JSONError, UnicodeError) as error:
            raise InputError(
                f"{path} is cut short, or is not JSON in UTF-8. Download or save it again."
            ) from error


def _segment(segment: dict[str, Any], audio: Path, subset: str, language: str) -> BenchItem:
    start, end = float(segment["begin_time"]), float(segment["end_time"])
    if not 0 <= start < end:
        raise ValueError(f"{segment['sid']} runs from {start} to {end}")
    return BenchItem(
        key=str(segment["sid"]),
        language=language,
        reference=str(segment["text"] or ""),
        groups=_groups("WenetSpeech", subset),
        audio=audio,
        span=(start, end),
    )
