"""Where and why a clip sounded wrong: the words that a rater taps, and the causes that they choose."""

import re
from collections.abc import Sequence
from typing import TypedDict

from django.core.exceptions import ValidationError
from django.utils.translation import gettext, gettext_lazy, gettext_noop

from annotation.listening.excerpts import Cut
from annotation.listening.kinds.base import in_page_language
from annotation.models import Item, ListeningTest
from autometrics.errors import InputError
from autometrics.text.dialogue import sentences
from autometrics.text.markup import spoken

MOST_CAUSES = 12
LONGEST_CAUSE = 60
_CAUSES = (
    gettext_noop("Mispronounced"),
    gettext_noop("Wrong stress or tone"),
    gettext_noop("Bad pause"),
    gettext_noop("Skipped or repeated"),
    gettext_noop("Noise or glitch"),
    gettext_noop("Voice changed"),
)
_UNSPACED = "\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_OPENING = "“‘「『（《【"
_WORD = re.compile(rf"[{_OPENING}]*(?:[{_UNSPACED}][^\w\s{_OPENING}]*|[^\s{_UNSPACED}{_OPENING}]+)")


class Mark(TypedDict):
    """One rater's marks on one clip of a page, as `Trial.marks` stores them."""

    slot: int
    places: list[int]
    """Of the words, from 0."""
    words: list[str]
    """Kept beside their places, so that a mark can never come to mean another word."""
    causes: list[int]
    """Places in the test's list."""


def words_of(text: str) -> list[str]:
    """What a rater can tap: each word, or each Chinese or Japanese character, with its punctuation."""
    words: list[str] = []
    for word in _WORD.findall(text):
        if words and not any(map(str.isalnum, word)):
            words[-1] += f" {word}"
        else:
            words.append(word)
    return words


def words_to_mark(test: ListeningTest, item: Item | None) -> list[str]:
    """The item's, never an output's, which would tell the system. A hidden text stays hidden."""
    if not (item and test.show_text):
        return []
    return words_of(" ".join(spoken(turn.text) for turn in item.script) or spoken(item.text))


def words_of_page(test: ListeningTest, item: Item | None, cut: Cut | None) -> list[tuple[int, str]]:
    """Those that the page shows, each with its place in the whole text."""
    words = list(enumerate(words_to_mark(test, item)))
    if not (item and cut):
        return words
    texts = [sentence.text for sentence in sentences(item.text)]
    first, last = (len(words_of(" ".join(texts[:place]))) for place in cut["sentences"] or (0, 0))
    return words[first:last]


def default_causes(language: str) -> list[str]:
    with in_page_language(language):
        return [gettext(cause) for cause in _CAUSES]


def causes_to_offer(listed: Sequence[str], language: str) -> list[str]:
    """An admin's own list; one that they left as it was follows the raters' language."""
    is_ours = not listed or tuple(cause_names(listed)) == _CAUSES
    return default_causes(language) if is_ours else list(listed)


def cause_names(causes: Sequence[str]) -> list[str]:
    """For reports, which are in English. An admin's own wording stays as it is."""
    english = dict(zip(default_causes("zh"), _CAUSES, strict=True))
    return [english.get(cause, cause) for cause in causes]


def check_causes(causes: Sequence[str]) -> None:
    if len(causes) > MOST_CAUSES:
        raise ValidationError(f"List at most {MOST_CAUSES} causes.")
    if any(len(cause) > LONGEST_CAUSE or ";" in cause for cause in causes):
        raise ValidationError(
            f"Write one cause on each line, in {LONGEST_CAUSE} characters and with no semicolon."
        )
    if len({name.casefold() for name in cause_names(causes)}) < len(causes):
        raise ValidationError("A cause is listed twice.")


def read_marks(sent: object, *, clips: int, words: Sequence[tuple[int, str]], causes: int) -> list[Mark]:
    """From a browser's list, which has the places of the words and causes for each clip."""

    def is_readable(mark: object) -> bool:
        counts = {"words": len(words), "causes": causes}
        return isinstance(mark, dict) and all(_are_places(mark.get(key, []), counts[key]) for key in counts)

    if not (isinstance(sent, list) and len(sent) <= clips and all(map(is_readable, sent))):
        # Lazy, because the view chooses the rater's language only when it shows the message.
        raise InputError(gettext_lazy("Your marks could not be read. Please reload the page."))
    marks = []
    for slot, each in enumerate(sent):
        marked = dict(words[place] for place in sorted(each.get("words", [])))
        if (chosen := sorted(set(each.get("causes", [])))) or marked:
            marks.append(Mark(slot=slot, places=list(marked), words=list(marked.values()), causes=chosen))
    return marks


def _are_places(sent: object, count: int) -> bool:
    return isinstance(sent, list) and all(type(place) is int and 0 <= place < count for place in sent)
