"""Working out a pattern for files that are not simply named after their items."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from autometrics.errors import InputError
from autometrics.reading.batches.sources import PATTERN_FIELDS
from autometrics.reading.layouts.ids import Names
from autometrics.reading.patterns import Pattern

_MOST_TRIED = 2000
_MOST_WORDS = 24
_WORD = re.compile(r"[^\W_]+")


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
    spans += (
        [
            (digits.start(), digits.end())
            for digits in re.finditer(r"(?<=[^\W\d])\d+(?![^\W_])", file[: words[-1].end()])
        ]
        if words
        else []
    )
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], -span[0])):
        if "/" not in file[start:end] and names.candidates(file[start:end]):
            return file[:start], file[start:end], file[end:]
    return None


def _shape(parts: tuple[str, str, str]) -> tuple[int, int]:
    return parts[0].count("/"), parts[2].count("/")


def _tells_apart(values: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether one item comes with several of these. A speaker's folder varies too, but not within an item."""
    by_key = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        by_key[key].add(value.partition(".wav")[0].partition(".flac")[0])
    return any(len(seen) > 1 for seen in by_key.values())


def _general(values: Sequence[str], field: str) -> str:
    """What all share, in whole words, around a field for the rest."""
    if len(set(values)) == 1:
        return values[0]
    start = re.sub(r"[^\W_]+\Z", "", _shared_start(values))
    ends = [value[len(start) :][::-1] for value in values]
    end = re.sub(r"[^\W_]+\Z", "", _shared_start(ends))[::-1]
    return start + field + end


def _shared_start(values: Sequence[str]) -> str:
    pairs = zip(min(values), max(values), strict=False)
    return "".join(one for one, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
