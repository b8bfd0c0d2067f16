"""MMAU: multiple-choice questions about sound, music and speech."""

import json
import re
import string
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from autometrics.errors import InputError
from autometrics.reading.layouts.texts import Hints
from autometrics.reading.tables.rows import read_table
from autometrics.recipes import Recipe
from autometrics.samples import Measurement
from autometrics.suites.base import Prompt, RuleSuite
from autometrics.suites.cells import prediction_in
from autometrics.suites.data import BenchItem, Dataset, items_of, safe_name, warning_of
from autometrics.suites.mentions import Vocabulary, stated_answer, words_of

_COLUMNS = {"sub_category": ["subcategory"], "model_output": ["model_prediction"], "audio_id": ["audio"]}
_REQUIRED = ("id", "question", "choices", "answer")
_LETTERS = string.ascii_uppercase
_GROUPS = ("task", "difficulty", "category", "sub-category")
_LETTER = re.compile(
    r"\W*(?:(?i:option|choice)\s+\(?([A-Za-z])\b|([A-Za-z])\s*(?:[.):\]*]+(?=\s|$)|$))(.*)", re.DOTALL
)
_IN_JSON = re.compile(
    r"""["'](?:(?:final|selected|correct|best)[ _]?)?(?:answer|choice|option|prediction|letter)["']"""
    r"""\s*:\s*\[?\s*["']([^\n]*?)["'](?=\s*(?:\]?\s*[}\n]|,\s*["'][^"']*["']\s*:|$))""",
    re.IGNORECASE,
)
# Not the article, a note such as C# or B flat, or the start of a word.
_ALONE = (
    r"(?![\w#♯♭-](?<![㐀-鿿])|['’]\w)(?![ -](?:major|minor|sharp|flat|chord|note)\b)"
    r"(?!(?<=[Aa]) (?!(?:is|or|and|as|because|since|seems|fits|would|best|matches"
    r"|which|here|based|given)\b)[a-z])"
)
_MARKED_LETTER = re.compile(
    rf"(?:\b(?i:options?|choices?|letter) +|选项\s*)[(*\"']*([A-Za-z]){_ALONE}[)*]*"
    r"|(?<!\w)\(([A-Za-z])\)|\*\*([A-Z])\*\*"
)
# After these words, a letter is passed over, or is the name of something else.
_BARE_LETTER = re.compile(
    r"\b(?i:in|of|over|an?|the|key|note|pitch|vitamin|plan|type|grade|part|speaker|person) [A-Z]\b"
    rf"|(?<![A-Za-z\d°])(?<![A-Za-z\d][-.&])(?!I )([A-Z]){_ALONE}(?![.&][A-Za-z])"
)
_RULED_OUT = re.compile(r"\W*(?:is(?: not|n't| wrong| incorrect| unlikely)|does(?: not|n't)|不)")
_OR_LETTER = re.compile(rf"(?<![A-Za-z])[A-Z]\W*(?:or|and|/|、|或者?|和)\W*[A-Z]{_ALONE}")
_CHOSEN_LETTER = re.compile(
    r"(?:\A(?=\W*[A-Z](?:[.):*\n]| is (?:the )?(?:correct|right|best)))"
    r"|(?i:\b(?:answer|(?:correct|right|best|my) (?:option|choice|one))(?: is|\W*:)"
    rf"|(?<!n't )(?<!not )\b(?:choose|pick|select)))[\s*:(]*(?:[Oo]ption )?([A-Z]){_ALONE}"
)
_SECOND_THOUGHT = re.compile(
    r"(?i:\b(?:or|maybe|perhaps|actually|wait|but|however|instead|so|therefore|thus)\b)|[或但]|所以"
    r"|(?:\A\W{0,9}(?:and|[,/、和])|\n)\W{0,9}[A-H](?:[.)]|\W*$)"
)
# A "\b" that was written into JSON unescaped is read as a backspace.
_BOX = re.compile(r"(?:\\boxed|\x08oxed|\\fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_STYLE = re.compile(r"(?:\\t|\t)ext[a-z]*|\\(?:math[a-z]+|mbox|bf|rm|it|displaystyle|left|right)\b|[{}$]")
_SPACE = re.compile(r"\\(?:q?quad\b|[ ,;:!])|~")
_BETWEEN_ALTERNATIVES = re.compile(r"(?:[\s$,/、]|\\[()]|or|and|maybe|或者?|和)*")


def matches_as_published(response: str, answer: str, choices: Sequence[str]) -> bool:
    """The response holds every word of the answer, and no word that only other choices have."""
    texts = response, answer, " ".join(choices)
    said, wanted, offered = (set(re.findall(r"\w+", text.lower())) for text in texts)
    return bool(said) and wanted <= said and not said & (offered - wanted)


def extract_choice(response: str, choices: Sequence[str]) -> str | None:
    """The one choice that a response makes, by its text or its letter. JSON or a box comes first."""
    if in_json := _IN_JSON.findall(response):
        return _choice_in(in_json[-1], choices)
    # Some models copy out the question's list before they answer.
    lettered = zip(_LETTERS, choices, strict=False)
    listed = (rf"\(?{letter}[.):] *{re.escape(each.strip())}" for letter, each in lettered)
    response = re.sub(r"[\s,;*-]*".join(listed), "\n", response).strip() if "A" in response else response
    boxes, after = _last_boxes(response)
    if not boxes:
        return _choice_in(response, choices)
    if stated_answer(after) and (changed_to := _choice_in(after, choices)):
        return changed_to
    chosen = {_choice_in(box, choices) for box in boxes}
    return chosen.pop() if len(chosen) == 1 else None


def _last_boxes(reply: str) -> tuple[list[str], str]:
    """The last box's plain text, with that of any boxes offered beside it; and what follows them."""
    texts: list[str] = []
    end = 0
    for box in _BOX.finditer(reply):
        text = _SPACE.sub(" ", _STYLE.sub("", box[1])).replace("\\sharp", "#").replace("\\", "").strip()
        if text:  # an empty one only repeats the instruction
            if not _BETWEEN_ALTERNATIVES.fullmatch(reply[end : box.start()]):
                texts = []
            texts.append(text)
            end = box.end()
    return texts, reply[end:]


def _choice_in(response: str, choices: Sequence[str]) -> str | None:
    # In a sentence, these are words and not choices.
    phrases = [(each, each) for each in choices if words_of(each) not in (("a",), ("i",))]
    letters = zip((f"letter{letter}" for letter in _LETTERS), choices, strict=False)
    vocabulary = Vocabulary([*phrases, *letters])
    for text in (response, stated_answer(response)):
        if exact := [each for each in choices if words_of(each) == words_of(text) != ()]:
            return exact[0]
    if explained := _explained_letter(response, choices):
        return explained
    text = unicodedata.normalize("NFKC", stated_answer(response) or response)
    if (lettered := _LETTER.fullmatch(text.strip())) and not _RULED_OUT.match(lettered[3]):
        place = _LETTERS.index((lettered[1] or lettered[2]).upper())
        hedges = re.search(r"(?:^|\n|\b(?:or|and))\s*\(?[A-H](?:[.)]|\s*$)", lettered[3])
        if place < len(choices):
            agrees = set(map(words_of, vocabulary.asserted(lettered[3]))) <= {words_of(choices[place])}
            return choices[place] if agrees and not hedges else None
    marked = _spelling_out(_MARKED_LETTER, text, choices)
    # C may be a note, so a bare letter counts only where nothing else is chosen, or in "option B or C".
    if not vocabulary.asserted(text if _OR_LETTER.search(text) else marked):
        marked = _spelling_out(_BARE_LETTER, marked, choices)
    named = vocabulary.asserted(marked)
    return named[0] if len(named) == 1 else None


def _explained_letter(response: str, choices: Sequence[str]) -> str | None:
    """A letter that is chosen and not taken back stands, though its explanation names other choices."""
    *before, rest = _CHOSEN_LETTER.split(response)
    chosen = dict(zip(_LETTERS, choices, strict=False)).get(before[-1]) if before else None
    beside = words_of(re.split(r"[.,\n]", rest.lstrip(".,:)* "))[0])
    # As in "C, the piano" or "C. It is a piano", if C is the flute.
    disagrees = any(words_of(each) == beside[n:] for each in choices if each != chosen for n in range(4))
    is_doubtful = disagrees or _RULED_OUT.match(rest) or _SECOND_THOUGHT.search(rest)
    return None if is_doubtful or stated_answer(rest) else chosen


def _spelling_out(letter: re.Pattern[str], text: str, choices: Sequence[str]) -> str:
    """The text with a word in place of each such letter, so that "not B" denies it as any choice."""

    def word(found: re.Match[str]) -> str:
        written = "".join(found.groups("")).upper()
        return f" letter{written} " if written in list(_LETTERS[: len(choices)]) else found[0]

    return letter.sub(word, text)


class Mmau(RuleSuite):
    title = "MMAU"
    rule = Recipe({"rule": 2}, "MMAU's published rule, which compares sets of words")

    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        found = [*path.glob("mmau-test-mini.json")] or [*path.glob("*.json")]
        if path.is_dir() and len(found) != 1:
            raise InputError(f"{path} has no mmau-test-mini.json. Name MMAU's JSON file itself.")
        file = found[0] if found else path
        rows = read_table(file, columns=_COLUMNS, required=_REQUIRED)
        items = items_of(rows, file, partial(_item, folder=file.parent, language=language or "en"))
        odd = [
            item.key for item in items if item.reference.strip() not in map(str.strip, item.facts["choices"])
        ]
        return Dataset(items, warning_of("Answers that are not among their choices", odd))

    def prompt(self, item: BenchItem) -> Prompt:
        choices = (f"{a}. {each.strip()}" for a, each in zip(_LETTERS, item.facts["choices"], strict=False))
        ask = "Reply with the exact text of one choice, without its letter, and nothing else."
        return Prompt(text="\n".join([item.question, *choices, ask]))

    def grade_one(self, item: BenchItem, response: str) -> Measurement:
        choice = extract_choice(response, item.facts["choices"])
        careful = choice is not None and words_of(choice) == words_of(item.reference)
        right = matches_as_published(response, item.reference, item.facts["choices"])
        return Measurement(float(right), {"choice": choice, "careful": careful})


def _item(values: dict[str, Any], folder: Path, language: str) -> BenchItem:
    for name in _REQUIRED:
        if values.get(name) in (None, ""):
            cure = " MMAU's full test set hides its answers: use test-mini." if name == "answer" else ""
            raise InputError(f"has no '{name}'.{cure}")
    choices = _listed(values["choices"])
    if len(choices) < 2:
        raise InputError("""needs a list of 'choices', such as ["Man", "Woman"].""")
    audio = str(values.get("audio_id") or "")
    prediction = prediction_in(values)
    return BenchItem(
        key=str(values["id"]).strip(),
        language=language,
        question=str(values["question"]),
        reference=str(values["answer"]),
        facts={"choices": choices},
        groups={
            g: ", ".join(_listed(values.get(g.replace("-", "_")))).strip() or "unstated" for g in _GROUPS
        },
        audio=folder / audio if audio else None,
        file_name=safe_name(Path(audio).name) if Path(audio).stem == values["id"] else "",
        prediction=None if prediction is None else " ".join(_listed(prediction, parse=False)),
    )


def _listed(value: object, *, parse: bool = True) -> list[str]:
    """A list may come as itself, as its one member, or as JSON in a table's cell."""
    if parse and isinstance(value, str) and value.startswith("["):
        with suppress(ValueError):
            value = json.loads(value)
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each is not None]
