"""Building new benchmark sets, and what a build tells its user."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class Built:
    items: int
    balance: Mapping[str, Mapping[str, int]]
    """For each task or field, how many items have each label, the commonest first."""
    warnings: list[str] = field(default_factory=list)


def count_labels(labelled: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for group, label in labelled:
        counts.setdefault(group, Counter())[label] += 1
    return {group: dict(labels.most_common()) for group, labels in counts.items()}
