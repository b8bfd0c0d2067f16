"""The layouts that have no header. Each reads one line, and gives None for a line that is not in its form."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from autometrics.reading.layouts.ids import is_audio_path, is_code, stretch_id
from autometrics.reading.layouts.texts import RECORDING, SPAN

Values = dict[str, Any]
_SECONDS = r"(\d{1,7}(?:\.\d+)?)"
# A recording and its channel. NIST's tools take 1 and A for the first.
_CHANNEL = r"\s*(\S+)\s+(\d|[A-Za-z]|NA)\s+"
_STM = re.compile(rf"{_CHANNEL}\S+\s+{_SECONDS}\s+{_SECONDS}(?:\s+<[^<>\s]*>)?(?:\s(.*))?")
_CTM = re.compile(rf"{_CHANNEL}{_SECONDS}\s+{_SECONDS}\s+(\S+)(?:\s+(?:-?[\d.]+|NA))?\s*")
_QUOTED = re.compile(r"'[^']*'" + r'|"[^"]*"')
_RECOGS = re.compile(r"\s*(\S+):\s+(ref|hyp|timestamp_ref|timestamp_hyp)=(.*)")


@dataclass(frozen=True)
class Layout:
    name: str
    form: str
    """What a line should be, for the error about one that is not."""
    text_field: str
    parse: Callable[[str], Values | None]
    is_typical: Callable[[str], bool] = lambda line: True
    """Whether a line that parses also speaks for this layout, as opposed to merely fitting it."""
    separator: str = ""
    """Set if the layout is no more than an id and the rest of the line, so that its ids must prove it."""


def unquoted(cell: str) -> str:
    """Without the quotes that a CSV writer adds. Those of `"Hi," she said, "go."` are the text's own."""
    text = cell.strip()
    return (
        text[1:-1].replace('""', '"') if text[:1] == '"' and re.fullmatch(r'"(?:[^"]|"")*+"', text) else text
    )


def piped(line: str) -> list[str]:
    """These lists have no quoting, unless a spreadsheet saved them."""
    fields = [field.strip() for field in line.split("|")]
    return [unquoted(field) if fields[0][:1] == '"' or '""' in field else field for field in fields]


def _is_path(field: str) -> bool:
    return not field or is_audio_path(field) or bool(re.fullmatch(r"\S*[/\\]\S*[_\d]\S*", field[:500]))


def _is_number(field: str) -> bool:
    return bool(re.fullmatch(r"\d+([.,]\d+)?", field.strip()))


_SEED_FIELDS = {
    2: ("id", "text"),
    3: ("id", "text", "prompt_audio"),
    4: ("id", "prompt_text", "prompt_audio", "text"),
    5: ("id", "prompt_text", "prompt_audio", "text", "ground_truth"),
}


def _seed_tts(line: str) -> Values | None:
    fields = piped(line)
    while len(fields) > 2 and not fields[-1] and len(fields) != 4:
        fields.pop()
    if len(fields) == 4 and not fields[2] and not fields[3]:
        del fields[2:]
    if len(fields) not in _SEED_FIELDS or "\t" in fields[0] or not all(map(_is_path, fields[2::2])):
        return None
    return dict(zip(_SEED_FIELDS[len(fields)], fields, strict=True))


def _ljspeech(line: str) -> Values | None:
    fields = piped(line.rstrip("| "))
    if len(fields) not in (2, 3) or (len(fields) == 3 and is_audio_path(fields[2])):
        return None
    return {"id": fields[0], "text": fields[-1], RECORDING: f"wavs/{fields[0]}.wav"}


def _says_it_twice(line: str) -> bool:
    fields = piped(line.rstrip("| "))
    if len(fields) != 3:
        return False
    if fields[1] == fields[2] or re.fullmatch(r"LJ\d+-\d+", fields[0]):
        return True
    # Spelling out adds words or characters, and leaves those that were there.
    written, said = (re.findall(r"[\u3040-\u9fff]|[^\W\d_]+", field.casefold()) for field in fields[1:])
    kept = sum(word in set(said) for word in written[:50])
    has_number = (
        re.search(r"\d", fields[1])
        and not (is_code(fields[1]) and fields[1].isascii())
        and not fields[1].isdecimal()
    )
    return 2 * kept >= len(written[:50]) and bool(has_number or (kept > 1 and 2 * kept >= len(said[:50])))


def _vits(line: str) -> Values | None:
    fields = piped(line)
    if len(fields) < 3 or any(fields[3:]) or not fields[1].isdecimal() or is_audio_path(fields[2]):
        return None
    return {"id": fields[0], "speaker": fields[1], "text": fields[2]}


def _vits_with_language(line: str) -> Values | None:
    fields = piped(line.rstrip("| "))
    if len(fields) != 4 or not is_audio_path(fields[0]) or not re.fullmatch("[A-Za-z]{2,3}", fields[2]):
        return None
    return dict(zip(("id", "speaker", "language", "text"), fields, strict=True))


def _f5_tts(line: str) -> Values | None:
    fields = [unquoted(field) for field in line.strip().split("\t")]
    if len(fields) != 6 or not (_is_number(fields[1]) and _is_number(fields[4]) and is_code(fields[3])):
        return None
    # LibriSpeech keeps 61-70968-0000 in 61/70968.
    prompt = "/".join([*fields[0].split("-")[:2], f"{fields[0]}.flac"])
    return {"id": fields[3], "text": fields[5], "prompt_text": fields[2], "prompt_audio": prompt}


def _zipvoice(line: str) -> Values | None:
    fields = [unquoted(field) for field in line.strip().split("\t")]
    if len(fields) != 4 or not is_audio_path(fields[2]) or is_audio_path(fields[1]) or _is_number(fields[3]):
        return None
    return dict(zip(_SEED_FIELDS[4], fields, strict=True))


def _zipvoice_dialog(line: str) -> Values | None:
    fields = [unquoted(field) for field in line.strip().split("\t")]
    if len(fields) != 6 or not (is_audio_path(fields[3]) and is_audio_path(fields[4])):
        return None
    prompts = (f"prompt_{part}_speaker{speaker}" for part in ("text", "audio") for speaker in (1, 2))
    return dict(zip(("id", *prompts, "text"), fields, strict=True))


def _fleurs(line: str) -> Values | None:
    """The first field names the sentence, which several people read."""
    fields = line.strip().split("\t")
    if len(fields) != 7 or not is_audio_path(fields[1]) or not (fields[0] + fields[5]).isdecimal():
        return None
    return {"id": fields[1], "text": fields[3]}


def _stm(line: str) -> Values | None:
    found = _STM.fullmatch(line)
    if not found or float(found[3]) > float(found[4]):
        return None
    return _timed(found[1], found[2], float(found[3]), float(found[4]), found[5] or "")


def _ctm(line: str) -> Values | None:
    found = _CTM.fullmatch(line)
    return found and _timed(found[1], found[2], float(found[3]), float(found[3]) + float(found[4]), found[5])


def _timed(recording: str, channel: str, start: float, end: float, text: str) -> Values:
    name = recording.rpartition(".")[0] if is_audio_path(recording) else recording
    key = name if channel.upper() in ("0", "1", "A", "NA") else f"{name}-{channel.upper()}"
    audio = recording if name != recording else f"{name}.wav"
    return {"id": stretch_id(key, start), "text": text.strip(), RECORDING: audio, SPAN: [start, end]}


def _has_times(line: str) -> bool:
    """Whole numbers alone could be words that were said."""
    return any(re.fullmatch(r"\d+\.\d+", field) for field in line.split()[2:5])


def _recogs(line: str) -> Values | None:
    if not (found := _RECOGS.fullmatch(line)):
        return None
    key, side, said = found.groups()
    if said.startswith("["):  # a list of words, as Python prints it
        said = " ".join(word[1:-1] for word in _QUOTED.findall(said))
    column = {"ref": "text", "hyp": "prediction"}.get(side)
    return {"id": key, column: said.strip()} if column else {"id": key}


def _trn(line: str) -> Values | None:
    text, bracket, rest = line.strip().rpartition("(")
    # Some decoders put their score after the id.
    found = re.fullmatch(r" *([^\s()]+)(?: +-?[\d.]+)? *\)", rest)
    return {"id": found[1], "text": text.strip()} if bracket and found else None


def _id_and_tab(line: str) -> Values | None:
    key, *rest = (unquoted(field) for field in line.strip().split("\t"))
    if not rest and is_code((key.split() or [""])[0]):  # some editors turn the tab into spaces
        return _id_and_space(line)
    texts = [field for field in rest if field]
    # Two tabs may line the texts up, but a number after them follows a text that is empty.
    if len(texts) > 1 or (not rest and " " in key) or (rest[1:] and _is_number(rest[-1])):
        return None
    return {"id": key, "text": "".join(texts)}


def _id_and(separator: str) -> Callable[[str], Values | None]:
    def parse(line: str) -> Values | None:
        key, found, text = line.strip().rstrip(separator).partition(separator)
        return {"id": unquoted(key), "text": unquoted(text)} if found or " " not in key else None

    return parse


def _id_and_space(line: str) -> Values:
    key, *rest = line.split(None, 1)
    return {"id": key.strip('"').rstrip(":."), "text": unquoted("".join(rest))}


def _first_field_ends_at(separator: str) -> Callable[[str], bool]:
    return lambda line: bool(re.match(rf'\s*("[^"]*"|[^\s{separator}]+) *[{separator}]', line))


TRN = Layout("sclite's trn", "a text and then its id in round brackets", "all before the id", _trn)
STM = Layout(
    "sclite's stm",
    "a recording, a channel, a speaker, a start, an end and a text",
    "all after the times",
    _stm,
    _has_times,
)
CTM = Layout(
    "sclite's ctm", "a recording, a channel, a start, a duration and a word", "field 5", _ctm, _has_times
)
RECOGS = Layout("icefall's recogs", "an id and a colon, then ref= or hyp=", "on the ref= lines", _recogs)

# Where several fit equally well, the earliest is taken.
LAYOUTS = (
    RECOGS,
    CTM,
    STM,
    Layout("FLEURS' list", "seven fields with tabs between, the audio second", "field 4", _fleurs),
    Layout(
        "ZipVoice's list", "id, prompt text, prompt audio and text, with tabs between", "field 4", _zipvoice
    ),
    Layout(
        "F5-TTS's list",
        "a prompt's id, seconds and text, and then the item's, with tabs between",
        "field 6",
        _f5_tts,
    ),
    Layout(
        "ZipVoice-Dialog's list",
        "an id, two prompts' texts, their audio and a script, with tabs between",
        "field 6",
        _zipvoice_dialog,
    ),
    Layout("LJSpeech", "id|text|text as it is said", "field 3", _ljspeech, _says_it_twice),
    Layout(
        "a VITS file list",
        "audio|speaker's number|text",
        "field 3",
        _vits,
        lambda line: not _is_number(piped(line)[2]),
    ),
    Layout("a VITS file list", "audio|speaker|language|text", "field 4", _vits_with_language),
    Layout(
        "a Seed-TTS list",
        "id|text, or id|prompt text|prompt audio|text, with no | in the text",
        "field 4, or field 2 of a shorter line",
        _seed_tts,
        lambda line: any(piped(line)[2:]) or _first_field_ends_at("|")(line) or is_audio_path(piped(line)[0]),
    ),
    TRN,
    Layout(
        "lines of id and text",
        "an id, a tab and a text",
        "field 2",
        _id_and_tab,
        lambda line: "\t" in line,
        "\t",
    ),
    *(
        Layout(
            "lines of id and text",
            f"an id, a {name} and a text",
            "field 2",
            _id_and(separator),
            _first_field_ends_at(separator),
            separator,
        )
        for name, separator in (("comma", ","), ("semicolon", ";"))
    ),
    Layout(
        "lines of id and text",
        "an id, a space and a text",
        "all after the id",
        _id_and_space,
        lambda line: not re.match(r"\s*\S+ *\t.", line),
        " ",
    ),
)
