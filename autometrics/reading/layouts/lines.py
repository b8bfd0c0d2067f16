"""The layouts that have no header, and telling which of them a file is in, or why that cannot be told."""

import ast
import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from autometrics.reading.layouts.ids import is_audio_path, is_code, is_numbering, stretch_id
from autometrics.reading.layouts.texts import NAME_THE_FIELDS, RECORDING, SPAN
from autometrics.reading.tables.text import TableError

Values = dict[str, Any]
Parse = Callable[[str], Values | None]
"""Reads one line, and gives None for a line that is not in its form."""
Knows = Callable[[str], bool]
"""Whether an id is one that is expected."""

_SECONDS = r"(\d{1,7}(?:\.\d+)?)"
# A recording and its channel. NIST's tools take 1 and A for the first.
_CHANNEL = r"\s*(\S+)\s+<?((?:ch(?:annel)?_?)?\d\d?|[A-Za-z]|NA)>?\s+"
_STM = re.compile(rf"{_CHANNEL}\S+\s+{_SECONDS}\s+{_SECONDS}(?:\s+<[^<>\s]*>)?(?:\s(.*))?")
_CTM = re.compile(rf"{_CHANNEL}{_SECONDS}\s+{_SECONDS}\s+(\S+)(?:\s+(?:-?[\d.]+|NA))?\s*")
_SURELY_TIMED = re.compile(r"\s*((\S+\s+){2,4}\d+\.\d+|\S+\s+\d\s+[^\d\s]\S*\s+\d+\s+\d+)\s")
_RECOGS = re.compile(r"\s*(\S[^\t=]{0,255}):\s+(ref|hyp|timestamp_ref|timestamp_hyp)=(.*)")
_BARE = "lines of id and text"
_SEED_FIELDS = {
    2: ("id", "text"),
    3: ("id", "text", "prompt_audio"),
    4: ("id", "prompt_text", "prompt_audio", "text"),
    5: ("id", "prompt_text", "prompt_audio", "text", "ground_truth"),
}


@dataclass(frozen=True)
class Layout:
    name: str
    form: str
    """What a line should be, for the error about one that is not."""
    text_field: str
    parse: Parse
    is_typical: Callable[[str], bool] = lambda line: True
    """Whether a line that parses also speaks for this layout, as opposed to merely fitting it."""
    separator: str = ""
    """Set if the layout is no more than an id and the rest of the line, so that its ids must prove it."""
    sclite: str = ""
    """Which of sclite's layouts it is: trn, stm, or ctm with one word on each line."""


LAYOUTS: list[Layout] = []
"""Where several fit equally well, the earliest is taken."""


def _layout(name: str, form: str, text_field: str, **more: Any) -> Callable[[Parse], Layout]:
    def add(parse: Parse) -> Layout:
        LAYOUTS.append(Layout(name, form, text_field, parse, **more))
        return LAYOUTS[-1]

    return add


def unquoted(cell: str) -> str:
    """Without the quotes that a CSV writer adds. Those of `"Hi," she said, "go."` are the text's own."""
    text = cell.strip()
    is_quoted = text[:1] == '"' and re.fullmatch(r'"(?:[^"]|"")*+"', text)
    return text[1:-1].replace('""', '"') if is_quoted else text


def piped(line: str) -> list[str]:
    """These lists have no quoting, unless a spreadsheet saved them."""
    fields = [field.strip() for field in line.split("|")]
    return [unquoted(field) if fields[0][:1] == '"' or '""' in field else field for field in fields]


def _tabbed(line: str) -> list[str]:
    return [unquoted(field) for field in line.strip().split("\t")]


def _is_path(field: str) -> bool:
    return not field or is_audio_path(field) or bool(re.fullmatch(r"\S*[/\\]\S*[_\d]\S*", field[:500]))


def _is_number(field: str) -> bool:
    return bool(re.fullmatch(r"\d+([.,]\d+)?", field.strip()))


def _first_field_ends_at(separator: str) -> Callable[[str], bool]:
    return lambda line: bool(re.match(rf'\s*("[^"]*"|[^\s{separator}]+) *[{separator}]', line))


@_layout("icefall's recogs", "an id and a colon, then ref= or hyp=", "on the ref= lines")
def recogs(line: str) -> Values | None:
    if not (found := _RECOGS.fullmatch(line)):
        return None
    key, side, said = found.groups()
    if re.match(r"""[\[(]['"\])]""", said):  # a list of words, as Python prints it
        try:
            said = " ".join(ast.literal_eval(said))
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            return None
    column = {"ref": "text", "hyp": "prediction"}.get(side)
    return {"id": key, column: said.strip()} if column else {"id": key}


def _timed(recording: str, channel: str, start: float, end: float, text: str) -> Values:
    name = recording.rpartition(".")[0] if is_audio_path(recording) else recording
    key = name if channel.upper() in ("1", "A", "NA") else f"{name}-{channel.upper()}"
    audio = recording if name != recording else f"{name}.wav"
    return {"id": stretch_id(key, start), "text": text.strip(), RECORDING: audio, SPAN: [start, end]}


@_layout("sclite's ctm", "a recording, a channel, a start, a duration and a word", "field 5", sclite="ctm")
def _ctm(line: str) -> Values | None:
    found = _CTM.fullmatch(line)
    return found and _timed(found[1], found[2], float(found[3]), float(found[3]) + float(found[4]), found[5])


@_layout(
    "sclite's stm", "a recording, channel, speaker, start, end and text", "all after the times", sclite="stm"
)
def _stm(line: str) -> Values | None:
    found = _STM.fullmatch(line)
    if not found or float(found[3]) > float(found[4]):
        return None
    return _timed(found[1], found[2], float(found[3]), float(found[4]), found[5] or "")


@_layout("FLEURS' list", "seven fields with tabs between, the audio second", "field 4")
def _fleurs(line: str) -> Values | None:
    """The first field names the sentence, which several people read."""
    fields = line.strip().split("\t")
    if len(fields) != 7 or not is_audio_path(fields[1]) or not (fields[0] + fields[5]).isdecimal():
        return None
    return {"id": fields[1], "text": fields[3]}


@_layout("ZipVoice's list", "id, prompt text, prompt audio and text, with tabs between", "field 4")
def _zipvoice(line: str) -> Values | None:
    fields = _tabbed(line)
    if len(fields) != 4 or not is_audio_path(fields[2]) or is_audio_path(fields[1]):
        return None
    return dict(zip(_SEED_FIELDS[4], fields, strict=True))


@_layout(
    "F5-TTS's list", "a prompt's id, seconds and text, and then the item's, with tabs between", "field 6"
)
def _f5_tts(line: str) -> Values | None:
    fields = _tabbed(line)
    if len(fields) != 6 or not (_is_number(fields[1]) and _is_number(fields[4]) and is_code(fields[3])):
        return None
    # LibriSpeech keeps 61-70968-0000 in 61/70968.
    prompt = "/".join([*fields[0].split("-")[:2], f"{fields[0]}.flac"])
    return {"id": fields[3], "text": fields[5], "prompt_text": fields[2], "prompt_audio": prompt}


@_layout(
    "ZipVoice-Dialog's list",
    "an id, two prompts' texts, their audio and a script, with tabs between",
    "field 6",
)
def _zipvoice_dialog(line: str) -> Values | None:
    fields = _tabbed(line)
    if len(fields) != 6 or not (is_audio_path(fields[3]) and is_audio_path(fields[4])):
        return None
    prompts = (f"prompt_{part}_speaker{speaker}" for part in ("text", "audio") for speaker in (1, 2))
    return dict(zip(("id", *prompts, "text"), fields, strict=True))


def _says_it_twice(line: str) -> bool:
    fields = piped(line.rstrip("| "))
    if len(fields) != 3:
        return False
    if fields[1] == fields[2] or re.fullmatch(r"LJ\d+-\d+", fields[0]):
        return True
    # Spelling out adds words or characters, and leaves those that were there.
    written, said = (re.findall(r"[\u3040-\u9fff]|[^\W\d_]+", field.casefold()) for field in fields[1:])
    kept = sum(word in set(said) for word in written[:50])
    is_label = fields[1].isdecimal() or (fields[1].isascii() and is_code(fields[1]))
    has_number = re.search(r"\d", fields[1]) and not is_label
    return 2 * kept >= len(written[:50]) and bool(has_number or (kept > 1 and 2 * kept >= len(said[:50])))


@_layout("LJSpeech", "id|text|text as it is said", "field 3", is_typical=_says_it_twice)
def _ljspeech(line: str) -> Values | None:
    fields = piped(line.rstrip("| "))
    if len(fields) not in (2, 3) or (len(fields) == 3 and is_audio_path(fields[2])):
        return None
    return {"id": fields[0], "text": fields[-1], RECORDING: f"wavs/{fields[0]}.wav"}


@_layout(
    "a VITS file list",
    "audio|speaker's number|text",
    "field 3",
    is_typical=lambda line: not _is_number(piped(line)[2]),
)
def _vits(line: str) -> Values | None:
    fields = piped(line)
    if len(fields) < 3 or any(fields[3:]) or not fields[1].isdecimal() or is_audio_path(fields[2]):
        return None
    return {"id": fields[0], "speaker": fields[1], "text": fields[2]}


@_layout("a VITS file list", "audio|speaker|language|text", "field 4")
def _vits_with_language(line: str) -> Values | None:
    fields = piped(line.rstrip("| "))
    if len(fields) != 4 or not is_audio_path(fields[0]) or not re.fullmatch("[A-Za-z]{2,3}", fields[2]):
        return None
    return dict(zip(("id", "speaker", "language", "text"), fields, strict=True))


@_layout(
    "a Seed-TTS list",
    "id|text, or id|prompt text|prompt audio|text, with no | in the text",
    "field 4, or field 2 of a shorter line",
    is_typical=lambda line: (
        any(piped(line)[2:]) or _first_field_ends_at("|")(line) or is_audio_path(piped(line)[0])
    ),
)
def _seed_tts(line: str) -> Values | None:
    fields = piped(line)
    while len(fields) > 2 and not fields[-1] and len(fields) != 4:
        fields.pop()
    if len(fields) == 4 and not fields[2] and not fields[3]:
        del fields[2:]
    if len(fields) not in _SEED_FIELDS or "\t" in fields[0] or not all(map(_is_path, fields[2::2])):
        return None
    return dict(zip(_SEED_FIELDS[len(fields)], fields, strict=True))


@_layout("sclite's trn", "a text and then its id in round brackets", "all before the id", sclite="trn")
def trn(line: str) -> Values | None:
    text, bracket, rest = line.strip().rpartition("(")
    # Some decoders put their score after the id.
    found = re.fullmatch(r" *([^\s()]+)(?: +-?[\d.]+)? *\)", rest)
    return {"id": found[1], "text": text.strip()} if bracket and found else None


@_layout(_BARE, "an id, a tab and a text", "field 2", is_typical=lambda line: "\t" in line, separator="\t")
def _id_and_tab(line: str) -> Values | None:
    key, *rest = _tabbed(line)
    if not rest and is_code((key.split() or [""])[0]):  # some editors turn the tab into spaces
        return _id_and_space.parse(line)
    texts = [field for field in rest if field]
    # Two tabs may line the texts up, but a number after them follows a text that is empty.
    if len(texts) > 1 or (not rest and " " in key) or (rest[1:] and _is_number(rest[-1])):
        return None
    return {"id": key, "text": "".join(texts)}


def _id_and(separator: str, name: str) -> Layout:
    def parse(line: str) -> Values | None:
        key, found, text = line.strip().rstrip(separator).partition(separator)
        return {"id": unquoted(key), "text": unquoted(text)} if found or " " not in key else None

    form = f"an id, a {name} and a text"
    return Layout(_BARE, form, "field 2", parse, _first_field_ends_at(separator), separator)


LAYOUTS += [_id_and(",", "comma"), _id_and(";", "semicolon")]


@_layout(
    _BARE,
    "an id, a space and a text",
    "all after the id",
    is_typical=lambda line: not re.match(r"\s*\S+ *\t.", line),
    separator=" ",
)
def _id_and_space(line: str) -> Values:
    key, *rest = line.split(None, 1)
    return {"id": key.strip('"').rstrip(":."), "text": unquoted("".join(rest))}


class UnknownLayoutError(TableError):
    """Naming the fields settles it."""


def recognise(lines: Sequence[str], *, name: str, knows: Knows) -> Layout:
    """The layout that most of these lines speak for."""
    too_many_fields = (
        "has fields other than an id and then a text, and no header to say which is the text. "
        f"It starts: {lines[0][:200]!r}. Add a header, or {NAME_THE_FIELDS}."
    )
    support = {one: _support(one, lines, knows, name) for one in LAYOUTS}
    tabular = [one for one in LAYOUTS if one.separator in ("", "\t")]
    if _is_table(lines) and not any(support[one] * 2 > len(lines) - (not one.separator) for one in tabular):
        raise UnknownLayoutError(name, None, too_many_fields)
    layout = max(support, key=support.__getitem__)
    if support[layout] * 2 < len(lines):
        if 2 * sum("\t" in line.strip() or "|" in line for line in lines) > len(lines):
            raise UnknownLayoutError(name, None, too_many_fields)  # no whole line is a text
        cure = "To pair lines that have no ids by their position, give --columns text"
        other = "If the first word of each line is its id, give --columns id,text"
        raise UnknownLayoutError(name, None, f"has lines that seem to have no ids. {cure}. {other}.")
    rows = [{"text": "", **values} for line in lines if (values := layout.parse(line))]
    if all(is_audio_path(row["text"]) for row in rows):
        raise UnknownLayoutError(
            name, None, f"lists audio where the text should be. If it has a text, {NAME_THE_FIELDS}."
        )
    if all(re.match(r"""\[?\{.*["']text["']: """, row["text"]) for row in rows):
        raise TableError(
            name, None, "has a whole result, not its text, after each id. Write out the text alone."
        )
    if layout.separator and _hides_fields(layout.separator, lines, rows):
        raise UnknownLayoutError(name, None, too_many_fields)
    return layout


def _support(layout: Layout, lines: Sequence[str], knows: Knows, name: str) -> int:
    rows = [values for line in lines if (values := layout.parse(line)) and layout.is_typical(line)]
    if layout.sclite and name.lower().endswith(f".{layout.sclite}"):
        return len(rows)
    if layout in (_stm, _ctm) and not any(map(_SURELY_TIMED.match, lines)):
        return 0  # whole numbers alone could be words that were said
    if layout is _zipvoice and all(_is_number(row["text"]) for row in rows):
        return 0  # they are lengths or scores
    if layout is trn and all(is_code(line.split()[0]) for line in lines):
        return 0  # the ids come first, and the brackets are the texts' own
    if layout is not trn and layout.separator in ("", "\t"):
        return sum(knows(row["id"]) or _could_be_id(row["id"]) for row in rows)
    if rows and (is_numbering([row["id"] for row in rows]) or _sentences_follow(rows)):
        return len(rows) if layout is not trn or len(rows) > 1 else 0
    return sum(knows(row["id"]) or is_code(row["id"]) for row in rows)


def _could_be_id(field: str) -> bool:
    """`take 1` could. A sentence shows that the fields are in another order."""
    return " " not in field or is_audio_path(field) or (field.count(" ") < 3 and field[-1].isdigit())


def _sentences_follow(rows: Sequence[Values]) -> bool:
    """As in `picnic The weather held.`, where the capital shows that the sentence starts after the id."""
    return len(rows) > 1 and all(
        row["id"].islower() and row["id"].isalpha() and re.fullmatch(r"[A-Z][a-z '].*[.?!]", row["text"])
        for row in rows
    )


def _is_table(lines: Sequence[str]) -> bool:
    """Whether most lines are cut into more than two by tabs or bars."""
    for split in (lambda line: line.split("\t"), piped):
        tables = [fields for line in lines if any((fields := split(line.strip()))[2:])]
        tables = [fields for fields in tables if " " not in fields[0] or is_audio_path(fields[0])]
        if 2 * len(tables) > len(lines):
            return True
    return False


def _hides_fields(separator: str, lines: Sequence[str], rows: Sequence[Values]) -> bool:
    """Whether what follows the id is plainly more than a text."""
    if separator == "\t":
        return False
    if separator == " ":
        cut = [row["text"].split() for row in rows]
        said = [words for words in cut if len(words) > 1]
        if 2 * len(said) <= len(cut):
            return False
        edges = [[words[place] for words in said] for place in (0, -1)]
        return any(_are_data(words, certain=len(said) > 1) for words in edges) or _is_labelled(said)
    cut = [next(csv.reader([line.strip().rstrip(separator)], delimiter=separator))[1:] for line in lines]
    wide = [cells for cells in cut if len(cells) > 1]
    if 2 * len(wide) <= len(cut):
        return False
    # A text's own comma has a space after it, or stands in a number.
    is_cut = all(any(not re.match(r" |\d{3}\b", cell) for cell in cells[1:]) for cells in wide)
    edges = [[cells[place].strip() for cells in wide] for place in (0, -1)]
    is_data = any(all(is_code(cell) or re.fullmatch(r"[\d.]+", cell) for cell in cells) for cells in edges)
    return is_data or (is_cut and len({len(cells) for cells in wide}) == 1)


def _is_labelled(texts: Sequence[Sequence[str]]) -> bool:
    """Whether each starts with a number, as of a speaker, and goes on in words."""
    return len(texts) > 2 and all(words[0].isdecimal() and not words[1].isdecimal() for words in texts)


def _are_data(words: Sequence[str], *, certain: bool) -> bool:
    if all(is_audio_path(word) or re.fullmatch(r"-?\d+\.\d+", word) for word in words):
        return True
    # Chinese has no spaces, so a clause with a digit in it would pass for a code.
    return certain and all(word.isascii() and is_code(word) for word in words)
