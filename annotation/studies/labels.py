"""Reports, exports and the API tell a study's systems apart by their labels, so no two may share one."""

import itertools
from collections.abc import Container, Mapping

from annotation.models import Study, System


def labels_of(study: Study | None) -> dict[str, System]:
    return {system.label: system for system in System.objects.filter(study=study)}


def name_clash(name: str, labels: Mapping[str, System]) -> str:
    """Why a new system cannot have this name, in words that follow the name; or else nothing."""
    if not (taken := labels.get(name)):
        return ""
    return (
        f"is the label of version {taken.version} of '{taken.name}'. "
        f"To add to that system, import it as '{taken.name}'; otherwise give it another name."
    )


def next_version(name: str, latest: int, taken: Container[str]) -> int:
    """Passes over a number whose label is another system's name."""
    return next(n for n in itertools.count(latest + 1) if System(name=name, version=n).label not in taken)
