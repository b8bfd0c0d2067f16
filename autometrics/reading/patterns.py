"""Paths and column names with fields, such as `{system}/*/gen_{item}_24k.wav`, and working one out."""

import os.path
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from autometrics.errors import InputError
from autometrics.options import LAST_STEP
from autometrics.reading.layouts.ids import Names

PATTERN_FIELDS = ("system", "item", "set", "take", "run", "step")
_LONGEST = 300
_MOST_TRIED = 2000
_MOST_WORDS = 24
_WORD = re.compile(r"[^\W_]+")
_WILDCARD = re.compile(r"(\{[^{}/]*\}|\*+)")
_STEP = re.compile(r"\D*([0-9]{1,15}(?:\.[0-9]{1,6})?)(?:([km])(?![a-z]))?\D*", re.IGNORECASE)
_TIMES = {"": 1, "k": 1000, "m": 1_000_000}


class Pattern:
    """A field takes as little as it can. Neither a field nor `*` crosses a `/`. Letter case is ignored.

    A field that is repeated takes the same text each time if it can, and otherwise joins its parts with `/`.
    """

    def __init__(self, written: str, allowed: Sequence[str] = ("system", "item")) -> None:
        self.written = written
        text = _tidy(written).removeprefix("./")
        if len(text) > _LONGEST:
            raise InputError(f"A pattern may have {_LONGEST} characters. Write * for what does not matter.")
        names = [token[1:-1].strip().lower() for token in _WILDCARD.findall(text) if token[0] == "{"]
        if re.search("[{}]", _WILDCARD.sub("", text)) or not set(names) <= set(allowed):
            known = ", ".join(f"{{{name}}}" for name in allowed)
            raise InputError(f"The pattern '{written}' has a field that is unknown. Use {known} or *.")
        if re.search(r"\}\{", text):
            raise InputError(f"The pattern '{written}' needs something between its fields, such as _ or /.")
        self.fields = tuple(dict.fromkeys(names))
        self._parts = text.split("/")
        self._names = names
        self._apart = self._compiled(None)
        self._alike = self._compiled(set()) if len(names) > len(self.fields) else None

    def _compiled(self, seen: set[str] | None) -> re.Pattern[str]:
        return re.compile("/".join(_expression(part, seen) for part in self._parts), re.IGNORECASE)

    def match(self, text: str) -> dict[str, str] | None:
        if self._alike and (found := self._alike.fullmatch(_tidy(text))):
            return found.groupdict()
        if not (found := self._apart.fullmatch(_tidy(text))):
            return None
        fields: dict[str, str] = {}
        for name, part in zip(self._names, found.groups(), strict=True):
            fields[name] = f"{fields[name]}/{part}" if name in fields else part
        return fields

    def match_ending(self, path: str) -> dict[str, str] | None:
        """Against as many of the path's last parts as the pattern has."""
        return self.match("/".join(_tidy(path).split("/")[-len(self._parts) :]))

    def folders_with(self, *fields: str) -> list[int]:
        """The folders whose names hold any of these fields, counted up from the file's own, which is 0."""
        folders = (re.sub(r"\s", "", part).lower() for part in reversed(self._parts[:-1]))
        return [place for place, part in enumerate(folders) if any(f"{{{one}}}" in part for one in fields)]


def item_pattern(written: str, fields: Sequence[str] = PATTERN_FIELDS) -> Pattern:
    pattern = Pattern(written, fields)
    if "item" not in pattern.fields:
        raise InputError(f"The pattern '{written}' needs {{item}}, to say which item each file answers.")
    return pattern


def step_in(written: str) -> int | None:
    """From `900`, `step_000900` or `1.5k`. None for `best`, or where there are several numbers."""
    if not (found := _STEP.fullmatch(written)):
        return None
    step = Decimal(found[1]) * _TIMES[(found[2] or "").lower()]
    return int(step) if step == int(step) and step <= LAST_STEP else None


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).replace("\\", "/")


def _expression(part: str, seen: set[str] | None) -> str:
    """With `seen`, the fields so far, a field that comes again must be the same text."""
    first, *rest = _WILDCARD.split(part)
    steps = []
    for wildcard, after in zip(rest[::2], rest[1::2], strict=True):
        name = wildcard[1:-1].strip().lower()
        if wildcard[0] == "*":
            taken = "[^/]*?"
        elif seen is None:
            taken = "([^/]+?)"
        else:
            taken = f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)"
            seen.add(name)
        steps.append(taken + re.escape(after))
    # The earliest match of each step is the best, so none is tried again: that would take exponential time.
    settled = steps[:-1] if seen is not None else [f"(?>{step})" for step in steps[:-1]]
    return re.escape(first) + "".join(settled + steps[-1:])


def suggest_pattern(files: Sequence[str], names: Names) -> str:
    """One that finds an item for most of the files that hold an id, or nothing."""
    tried = files[:: 1 + len(files) // _MOST_TRIED]
    split = [parts for file in tried if (parts := _around_id(file, names))]
    if not split:
        return ""
    [(shape, _)] = Counter(map(_shape, split)).most_common(1)
    split = [parts for parts in split if _shape(parts) == shape]
    keys = [key for _, key, _ in split]
    pieces = list(zip(*([*before.split("/"), *after.split("/")] for before, _, after in split), strict=True))
    system = next((place for place, values in enumerate(pieces) if _tells_apart(values, keys)), None)
    written = [
        _general(values, "{system}" if place == system else "*") for place, values in enumerate(pieces)
    ]
    cut = shape[0] + 1
    # With no system in the path, its folders say nothing that the usual rules do not see.
    pattern = "/".join(written[cut - 1 if system is None else 0 : cut]) + "{item}" + "/".join(written[cut:])
    try:
        matches = map(Pattern(pattern, PATTERN_FIELDS).match_ending, map("".join, split))
    except InputError:
        return ""
    found = sum(bool(fields and names.only(fields["item"])) for fields in matches)
    return pattern if 2 * found > len(split) else ""


def _around_id(file: str, names: Names) -> tuple[str, str, str] | None:
    """The path cut at the longest id in it. Of equals, the last is taken."""
    words = list(_WORD.finditer(file.rpartition(".")[0]))[-_MOST_WORDS:]
    spans = [(first.start(), last.end()) for place, first in enumerate(words) for last in words[place:]]
    # An id may also follow a word with nothing between, as in sample0001.
    stem = file[: words[-1].end()] if words else ""
    spans += [digits.span() for digits in re.finditer(r"(?<=[^\W\d])\d+(?![^\W_])", stem)]
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], -span[0])):
        if "/" not in file[start:end] and names.candidates(file[start:end]):
            return file[:start], file[start:end], file[end:]
    return None


def _shape(parts: tuple[str, str, str]) -> tuple[int, int]:
    return parts[0].count("/"), parts[2].count("/")


def _tells_apart(values: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether one item comes with several of these. A speaker's folder varies too, but not within an item."""
    stems = (value.partition(".wav")[0].partition(".flac")[0] for value in values)
    return len(set(zip(keys, stems, strict=True))) > len(set(keys))


def _general(values: Sequence[str], field: str) -> str:
    """What all share, in whole words, around a field for the rest."""
    if len(set(values)) == 1:
        return values[0]
    start = _shared_words(values)
    end = _shared_words([value[len(start) :][::-1] for value in values])[::-1]
    return start + field + end


def _shared_words(values: Sequence[str]) -> str:
    return re.sub(r"[^\W_]+\Z", "", os.path.commonprefix(values))  # noqa: RUF071 - these are no paths
