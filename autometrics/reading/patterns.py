"""Paths and column names with fields, such as `{system}/*/gen_{item}_24k.wav`."""

import re
import unicodedata
from collections.abc import Sequence

from autometrics.errors import InputError

_LONGEST = 300
_WILDCARD = re.compile(r"(\{[^{}/]*\}|\*+)")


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
