"""Which labels a reply in English or Chinese asserts. A label that it denies is not one of them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, auto

_HAN = "㐀-鿿"
_TOKEN = re.compile(rf"(\d+(?:[.:]\d+)+|[{_HAN}]|[^\W_{_HAN}]+(?:'[a-z]+)?[#♯♭]?)|[.,;:!?。、\n()—]| - ")
_ANSWER_CUE = re.compile(
    r"\banswer(?:\s+(?:is|would be)\b[\s*]*:?|[\s*\"]*[:：])|<answer>|答案\s*(?:是|为)?\s*[:：]|答案[是为]",
    re.IGNORECASE,
)
_EXPLANATION_IN_JSON = re.compile(
    r'"(?:reason(?:ing)?|explanation|rationale|justification|analysis|thoughts?)"\s*:\s*"(?:[^"\\]|\\.)*"',
    re.IGNORECASE,
)


class _Role(Enum):
    DENIES_NEXT = auto()
    DENIES_LAST = auto()
    ENDS_DENIAL = auto()
    NONE = auto()


_GRAMMAR = {
    _Role.DENIES_NEXT: (
        "not, no, never, neither, nor, none, non, without, cannot, can't, couldn't, don't, doesn't, didn't, "
        "wouldn't, won't, hardly, than, instead of, far from, anything but, except, lack, lacks, lacking, "
        "no idea, no clue, no access, no way, no means, no ability, no information, "
        "not so, absence of, unable, unlike, whether, 不, 没, 非, 无, 未, 毫无, 是否, 缺乏"
    ),
    _Role.DENIES_LAST: (
        "is not, isn't, are not, aren't, was not, wasn't, were not, weren't, is absent, are absent, "
        "is wrong, is incorrect, is unlikely, 是不对, 不存在, 不明显"
    ),
    _Role.ENDS_DENIAL: "but, however, instead, just, so, because, 但, 而是, 只是, 只有, 不过, 所以",
    _Role.NONE: (
        "no doubt, without a doubt, without doubt, not only, not just, not so much as, 非常, 不仅, "
        "不但, 不禁, 不住, 不已, 不断, 不停, 无比, 无疑, 毫无疑问, 没错, 不错, "
        "right one, correct one, best one, "
        # An assistant's manners, which say nothing of the recording.
        "happy to help, happy to assist, glad to help, glad to assist, i'm afraid, i am afraid, no problem, "
        "很高兴为, 很高兴能, 很高兴帮"
    ),
}


def words_of(text: str) -> tuple[str, ...]:
    """Lower-cased words, and each Chinese character. `2.5` and `C#` stay whole."""
    return tuple(word for word, _ in _words_in_clauses(text))


def stated_answer(reply: str) -> str:
    """What follows the last "the answer is", or JSON less its reasons, which name other choices too."""
    bare, explained = _EXPLANATION_IN_JSON.subn("", reply)
    *before, last = _ANSWER_CUE.split(bare)
    return last.split("</answer>")[0].strip(" \t\r\n*").split("\n\n")[0] if before or explained else ""


class Vocabulary:
    """Phrases and the label that each stands for. The longest phrase wins, and then the one given first."""

    def __init__(self, phrases: Iterable[tuple[str, str]]) -> None:
        self._meanings: dict[tuple[str, ...], str | _Role] = {}
        for phrase, label in phrases:
            self._meanings.setdefault(words_of(phrase), label)
        for role, listed in _GRAMMAR.items():
            for phrase in listed.split(", "):
                self._meanings.setdefault(words_of(phrase), role)
        self._longest = max(map(len, self._meanings))

    def asserted(self, reply: str) -> list[str]:
        """Each label once, in the reply's order."""
        labels: list[str] = []
        denied_clause, label_end = None, None
        for meaning, clause, start, end in self._scan(reply):
            if meaning is _Role.DENIES_LAST and start == label_end:
                labels.pop()
            if meaning in (_Role.DENIES_NEXT, _Role.DENIES_LAST):
                denied_clause = clause
            elif meaning is _Role.ENDS_DENIAL:
                denied_clause = None
            elif isinstance(meaning, str) and clause != denied_clause:
                labels.append(meaning)
                label_end = end
        return list(dict.fromkeys(labels))

    def _scan(self, reply: str) -> Iterator[tuple[str | _Role, int, int, int]]:
        found = _words_in_clauses(reply)
        words, start = tuple(word for word, _ in found), 0
        while start < len(words):
            ends = range(min(start + self._longest, len(words)), start, -1)
            end = next((end for end in ends if words[start:end] in self._meanings), start + 1)
            if words[start:end] in self._meanings:
                yield self._meanings[words[start:end]], found[start][1], start, end
            start = end


def _words_in_clauses(text: str) -> list[tuple[str, int]]:
    lowered = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    found, clause = [], 0
    # "Not happy, or sad" denies both.
    for token in _TOKEN.finditer(re.sub(r",(?=\s*(?:or\b|或))", " ", lowered)):
        if token[1]:
            found.append((token[1], clause))
        else:
            clause += 1
    return found
