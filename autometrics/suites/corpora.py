"""Recognition corpora as they unpack: LibriSpeech, AIShell-1, WenetSpeech, Kaldi's folders and lists.

Where there are test splits, only they are read.
"""

import codecs
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.ids import stretch_id, stretch_of
from autometrics.reading.layouts.kaldi import id_lines
from autometrics.reading.layouts.reading import TextFile
from autometrics.reading.layouts.sets import set_names
from autometrics.reading.layouts.texts import (
    ID_NAMES,
    IGNORED,
    LANGUAGE_NAMES,
    NAME_THE_FIELDS,
    NO_HINTS,
    PREDICTION_NAMES,
    RECORDING,
    SPAN,
    TEXT_NAMES,
    Embedded,
    Hints,
    Texts,
)
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Row
from autometrics.reading.tables.text import InputFile, TableError
from autometrics.storing import explaining_failure, home_folder
from autometrics.suites.cells import cell_path
from autometrics.suites.data import BenchItem, Dataset, audio_root, files_under, items_of, left_out
from autometrics.suites.plain import is_plain, plain_dataset, plain_item, plain_table
from autometrics.text.edits import has_words
from autometrics.text.markup import whole_words
from autometrics.text.ways_to_read import parse_alternations

COLUMNS = Columns(
    {
        "id": ("item_id", "key", "utt", "utt_id", "utterance_id", "sid", *ID_NAMES),
        # In a translation corpus, what is said is the source.
        "text": ("src_text", *TEXT_NAMES, "ref", "ground_truth", "reference_text", "answer", "label"),
        "reference": ("references", "reference_answer", "gold_answer", "gold", "target_text"),
        "prediction": PREDICTION_NAMES,
        "question": ("instruction",),
        "language": LANGUAGE_NAMES,
    },
    ["id"],
)
_KEPT = ("id", "question", "language", "category", "model_generated")
# A Chinese corpus has a few lines that are all English, and they belong in its figure.
_ONE_LANGUAGE_SHARE = 0.9


def read_corpora(path: Path, language: str | None, hints: Hints) -> Dataset:
    parts = list(_folder(path, language, hints)) if path.is_dir() else [_file(path, language, hints)]
    if not parts:
        raise InputError(
            f"{path} holds no LibriSpeech *.trans.txt, AIShell transcript, WenetSpeech.json, Kaldi 'text', "
            "Parquet, metadata.csv or items.jsonl. Name a corpus's folder, or its list of references."
        )
    items: list[BenchItem] = []
    wordless, ignored = [], []
    for item in (item for part in parts for item in part.items):
        if IGNORED in item.reference.lower():
            ignored.append(item.key)
        elif has_words(item.reference, item.language):
            items.append(item)
        else:
            wordless.append(item.key)
    warnings = [warning for part in parts for warning in part.warnings]
    warnings += left_out("their reference has no words", wordless)
    warnings += left_out(f"they are marked {IGNORED}", ignored)
    notes = [note for part in parts for note in part.notes]
    read_as = [line for part in parts for line in part.read_as]
    listed = [item for part in parts for item in part.items] if wordless or ignored else []
    return Dataset(items, warnings, notes, read_as, listed)


def _file(path: Path, language: str | None, hints: Hints = NO_HINTS) -> Dataset:
    if path.name.endswith(".trans.txt"):
        return read_librispeech([path], language)
    if path.name.startswith("aishell_transcript"):
        return read_aishell(path, language)
    if path.name in ("text", "wav.scp", "segments"):
        return read_kaldi(path.parent, language, hints)
    with explaining_failure(path, "read"), path.open("rb") as file:
        is_wenetspeech = b'"audios"' in file.read(1 << 16).replace(b"\0", b"")
    return read_wenetspeech(path, language) if is_wenetspeech else read_references(path, language, hints)


def _folder(folder: Path, language: str | None, hints: Hints) -> Iterator[Dataset]:
    if is_plain(folder):
        yield read_references(plain_table(folder), language, hints, corpus=folder.resolve().stem)
        return
    whole = folder.absolute()
    if whole.parent.name == "wav" and (above := sorted(whole.parents[1].glob("transcript/aishell_*.txt"))):
        yield read_aishell(above[0], language, split=whole.name)
        return
    files = files_under(folder)
    if chapters := [file for file in files if file.name.endswith(".trans.txt")]:
        yield read_librispeech(chapters, language)
    for file in files:
        is_known = file.name.lower().startswith(("aishell_transcript", "wenetspeech"))
        if is_known and file.suffix in (".txt", ".json"):
            yield _file(file, language)
        elif file.name == "text" and (file.parent == folder or not (folder / "text").is_file()):
            yield read_kaldi(file.parent, language, hints)
    if not chapters and not any(file.name == "text" for file in files):
        yield from _lists(folder, files, language)


def _lists(folder: Path, files: list[Path], language: str | None) -> Iterator[Dataset]:
    """Hugging Face's shards, of the test splits if there are any, or LJSpeech's or Seed-TTS's list."""
    shards = [file for file in files if file.suffix == ".parquet"]
    tests = [file for file in shards if "test" in file.relative_to(folder).as_posix()] or shards
    for shard, name in zip(tests, set_names(tests), strict=True):
        yield read_references(shard, language, corpus=name or folder.resolve().name)
    for name in () if shards else ("metadata.csv", "meta.lst"):
        if (folder / name).is_file():
            yield read_references(folder / name, language, corpus=folder.resolve().name)


def read_librispeech(chapters: Sequence[Path], language: str | None) -> Dataset:
    splits = {chapter: _librispeech_split(chapter) for chapter in chapters}
    wanted = {split for split in splits.values() if split.startswith("test")} or set(splits.values())
    items = []
    for chapter in (chapter for chapter in chapters if splits[chapter] in wanted):
        for key, (_, text) in id_lines(InputFile(chapter)).items():
            flac, wav = (chapter.parent / f"{key}{suffix}" for suffix in (".flac", ".wav"))
            audio = wav if wav.exists() and not flac.exists() else flac
            items.append(_item("LibriSpeech", splits[chapter], language or "en", key, text, audio))
    return Dataset(items, left_out("they are not test splits", sorted(set(splits.values()) - wanted)))


def read_aishell(transcript: Path, language: str | None, *, split: str = "") -> Dataset:
    """One transcript covers every split, and only the audio's folders tell them apart."""
    texts = {key: text for key, (_, text) in id_lines(InputFile(transcript, "zh")).items()}
    wav = transcript.absolute().parent.parent / "wav"
    present = [name for name in ("test", "dev", "train") if (wav / name).is_dir()]
    split = split or next(iter(present), "")
    audio = {file.stem: file for file in files_under(wav / split) if file.suffix == ".wav"} if split else {}
    keys = [key for key in texts if key in audio or not split]
    items = [_item("AIShell-1", split, language or "zh", key, texts[key], audio.get(key)) for key in keys]
    warnings = left_out("the transcript lacks them", sorted(audio.keys() - texts.keys()))
    if not split:
        warnings.append(f"{wav} has no test, dev or train folder, so every line of the transcript counts.")
    return Dataset(items, warnings)


def read_wenetspeech(path: Path, language: str | None) -> Dataset:
    """Streams the file, and keeps the segments of its TEST subsets, or else of DEV."""
    tests: list[BenchItem] = []
    development: list[BenchItem] = []
    for number, recording in enumerate(_wenetspeech_recordings(path), 1):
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


def _item(corpus: str, split: str, language: str, key: str, text: str, audio: Path | None) -> BenchItem:
    groups = {"corpus": f"{corpus} {split}".strip(), "category": split or "all"}
    return BenchItem(key=key, language=language, reference=text, groups=groups, audio=audio)


def _librispeech_split(chapter: Path) -> str:
    folders = reversed(chapter.absolute().parts[-4:-1])
    return next((name for name in folders if name.startswith(("test-", "dev-", "train-"))), "")


def _wenetspeech_recordings(path: Path) -> Iterator[Any]:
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
    item = _item("WenetSpeech", subset, language, str(segment["sid"]), str(segment["text"] or ""), audio)
    item.span = start, end
    return item


def read_kaldi(folder: Path, language: str | None, hints: Hints) -> Dataset:
    recordings = folder / "wav.scp"
    for number, written in id_lines(InputFile(recordings)).values() if recordings.exists() else ():
        if "|" in (written[:1], written[-1:]) or written == "-":
            reason = "is a command, and Earwitness runs none. Convert the audio, and give each file's path."
            raise TableError(str(recordings), number, reason)
        if not written or re.search(r"\.ark:\d+$", written):
            reason = "names no audio file. Give an id, then one file's path."
            raise TableError(str(recordings), number, reason)
    dataset = read_references(folder / "text", language, hints, corpus=folder.resolve().name)
    silent = [item.key for item in dataset.items if item.audio is None and recordings.exists()]
    if silent:
        dataset.warnings.append(f"wav.scp has no audio for {len(silent):,}, such as {silent[0]}.")
    for item in dataset.items:
        item.file_name = ""
    return dataset


def read_references(
    path: Path, language: str | None, hints: Hints = NO_HINTS, *, corpus: str = ""
) -> Dataset:
    """From a list, a table or a manifest, in any layout that the reader of texts knows."""
    texts = TextFile(InputFile(path, language, hints.encoding), COLUMNS, hints.columns).read()
    if texts.sclite == "ctm":
        raise InputError(
            f"{path} has one word on each line, as a recogniser writes. Name the references first."
        )
    root = None

    def reference_item(values: dict[str, Any]) -> BenchItem:
        nonlocal root
        kept = {name: cell for name, cell in values.items() if name in _KEPT}
        kept["reference"], audio = _reference_in(values, texts), values.get(RECORDING, values.get("audio"))
        if was_embedded := isinstance(audio, Embedded):
            kept["audio"] = str(_unpacked(audio))
        elif audio:
            kept["audio"], root = audio, root or audio_root(path, cell_path(audio))
        item = plain_item(kept, root or path, language)
        item.span, item.was_embedded = tuple(values[SPAN]) if SPAN in values else None, was_embedded
        if texts.sclite and "{" in item.reference:
            parse_alternations(item.reference)
            item.facts["alternations"] = True
        return item

    items = items_of(_told_apart(texts.rows) if texts.sclite == "stm" else texts.rows, path, reference_item)
    while not texts.has_ids and items and not items[-1].reference:
        items.pop()
    if not items:
        return Dataset([])
    if not any(item.reference for item in items):
        raise InputError(
            f"{path} has ids and no text. Name the file of references first, or give --columns text if each "
            "line is a text with no id."
        )
    is_unstated = not any(item.language for item in items)
    dataset = plain_dataset(items, path)
    [(commonest, count)] = Counter(item.language for item in items).most_common(1)
    is_one_language = is_unstated and count >= _ONE_LANGUAGE_SHARE * len(items)
    groups = {"corpus": corpus or path.resolve().stem, "category": "all"}
    for item in items:
        item.groups, item.language = groups | item.groups, commonest if is_one_language else item.language
    column = "reference" if "reference" in texts.fields else "text"
    dataset.read_as.insert(0, texts.describe(column, items[0].key, items[0].reference))
    return dataset


def _told_apart(rows: Iterable[Row]) -> Iterator[Row]:
    """A segment's id is its start, and two speakers may start at once."""
    seen: dict[str, object] = {}
    for line, values in rows:
        recording, start = stretch_of(values["id"])
        while seen.setdefault(key := stretch_id(recording, start), values) != values:
            start += 0.001
        yield Row(line, values | {"id": key})


def _reference_in(values: dict[str, Any], texts: Texts) -> object:
    if "reference" in values or "text" in values:
        text = values.get("reference", values.get("text"))
        return whole_words(text) if isinstance(text, str) else text
    if "prediction" in values and not texts.has_header:
        raise InputError("has a hypothesis and no reference. Name the file of references first.")
    found = ", ".join(name for name in values if name not in (RECORDING, SPAN))
    raise InputError(f"has no column named 'text' (found: {found}). Rename one, or {NAME_THE_FIELDS}.")


def _unpacked(audio: Embedded) -> Path:
    """Models and studies take audio from files, so it gets one in the data folder."""
    folder = home_folder() / "unpacked" / hashlib.sha256(audio.data).hexdigest()[:32]
    stem = "".join(filter(str.isprintable, audio.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]))
    path = folder / f"{stem[:60] or 'audio'}{audio.suffix}"
    if not path.is_file() or path.stat().st_size != len(audio.data):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(audio.data)
    return path
