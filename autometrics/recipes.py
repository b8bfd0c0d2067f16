"""What determines a value, so that it can be repeated, cached and kept apart from unlike values."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

# A model is known by this hash of its weights. Beside it, the settings of `_NAMING` only inform a reader.
_WEIGHTS = "weights_sha256"
_NAMING = ("model", "revision", "comparable_with_papers")
_COMMIT_LENGTH = 40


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

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(_without(self.settings, _NAMING))

    @cached_property
    def former_fingerprint(self) -> str:
        """The one that it had in the versions that knew a model by its name."""
        return fingerprint(_without(self.settings, (_WEIGHTS, "comparable_with_papers")))

    def as_dict(self) -> dict[str, Any]:
        return {**self.settings, "id": self.fingerprint[:12], "description": self.description}


def differences(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The settings that make two recipes unlike, each with its two values. Takes `as_dict`'s form too."""
    ignored = {"id", "description", _WEIGHTS}
    if _WEIGHTS in ours and _WEIGHTS in theirs:
        ignored = {"id", "description", *(_NAMING if ours[_WEIGHTS] == theirs[_WEIGHTS] else ())}
    # Earlier versions recorded only a hub's commit or a folder's hash, which pin the weights down too.
    elif len(str(ours.get("revision"))) >= _COMMIT_LENGTH and ours["revision"] == theirs.get("revision"):
        ignored |= {*_NAMING}
    found: dict[str, tuple[Any, Any]] = {}
    for name in {**ours, **theirs}:
        pair = ours.get(name), theirs.get(name)
        if isinstance(pair[0], Mapping) and isinstance(pair[1], Mapping):
            found |= {f"{name}.{inner}": values for inner, values in differences(pair[0], pair[1]).items()}
        elif name not in ignored and pair[0] != pair[1]:
            found[name] = pair
    return found


def _without(settings: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Less these settings of each model that is known by its weights, such as a judge's recogniser."""
    return {
        name: _without(value, names) if isinstance(value, dict) else value
        for name, value in settings.items()
        if name not in names or _WEIGHTS not in settings
    }
