"""What determines a value, so that it can be repeated, cached and kept apart from unlike values."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


def fingerprint(*parts: object) -> str:
    """A stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Recipe:
    """`settings` are JSON values and decide identity. `description` is one line for a reader."""

    settings: Mapping[str, Any]
    description: str
    warning: str = ""
    """Why its values may mislead. The description should say so too, since that is what is stored."""

    @property
    def fingerprint(self) -> str:
        return fingerprint(dict(self.settings))

    def as_dict(self) -> dict[str, Any]:
        return {**self.settings, "id": self.fingerprint[:12], "description": self.description}
