"""Who is reliably better than whom, in a few sentences however many systems there are. Needs no database."""

from collections import Counter
from collections.abc import Sequence

from annotation.reports.figures.description import counted
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.baseline_verdict import baseline_verdict
from annotation.reports.wording.cells import decimal
from annotation.reports.wording.sentences import listed
from annotation.stats.analysis import Difference

_MOST_SYSTEMS_SPELLED_OUT = 4
_ITEMS_ENOUGH = 6


def basis(findings: Findings) -> str:
    kept = findings.headline.kept
    evidence = f"{counted(kept.ratings, 'rating')} by {counted(kept.raters, 'rater')}"
    return f"On {findings.headline.name} ({findings.scale.phrase}), from {evidence}:"


def few_items_note(findings: Findings) -> list[str]:
    """Answers that only take a side hide how far items differ, which the intervals rely on seeing."""
    counts = [pair.shared_items for pair in findings.headline.kept.differences if pair.reliable]
    if not findings.scale.compares or not any(1 < count < _ITEMS_ENOUGH for count in counts):
        return []
    return [
        f"A verdict here rests on fewer than {_ITEMS_ENOUGH} items. Where raters agree closely, so few items "
        "can all favour one system by chance: add items before you rely on it."
    ]


def listeners_verdict(findings: Findings) -> list[str]:
    kept = findings.headline.kept
    pairs = kept.differences
    wins = Counter(pair.a for pair in pairs if pair.reliable)
    named = dict.fromkeys(name for pair in pairs for name in (pair.a, pair.b))
    ranked = list(kept.systems) or sorted(named, key=lambda name: -wins[name])
    if not pairs:
        return [f"Only {name} has ratings, so there is nothing to compare it with." for name in ranked]
    if findings.about.baseline:
        return baseline_verdict(findings.about.baseline, pairs)
    if not wins:
        who = listed(ranked) if len(ranked) <= _MOST_SYSTEMS_SPELLED_OUT else f"The {len(ranked):,} systems"
        return [
            "No system is reliably better than another on these ratings.",
            f"{who} cannot yet be told apart.",
        ]
    if len(ranked) <= _MOST_SYSTEMS_SPELLED_OUT:
        return _every_pair(ranked, pairs)
    # That the hidden reference wins and the anchor loses is no news.
    contenders = [name for name in ranked if name not in findings.about.roles]
    first, last = contenders[0], contenders[-1]
    reliable = wins.total()
    tally = (
        f"All {len(pairs):,} pairs differ reliably."
        if reliable == len(pairs)
        else f"Of the {len(pairs):,} pairs, {reliable:,} {'differs' if reliable == 1 else 'differ'} reliably "
        f"and {len(pairs) - reliable:,} cannot yet be told apart."
    )
    if findings.scale.compares:
        return [f"No system wins more pairs than {first}. It {standing(first, pairs)}.", tally]
    top, bottom = (decimal(kept.systems[name].estimate.value) for name in (first, last))
    field = f"of the {len(contenders):,} systems" + (" under test" if findings.about.roles else "")
    return [
        f"{first} has the highest mean {field}, {top}. It {standing(first, pairs)}.",
        f"{last} has the lowest, {bottom}. It {standing(last, pairs)}.",
        tally,
    ]


def standing(system: str, pairs: Sequence[Difference]) -> str:
    """The rest of a sentence about one system, such as "is reliably better than b and c"."""
    own = [pair for pair in pairs if system in (pair.a, pair.b)]
    beaten = [pair.b for pair in own if pair.reliable and pair.a == system]
    beaten_by = [pair.a for pair in own if pair.reliable and pair.b == system]
    untested = [pair for pair in own if pair.p_holm is None and pair.estimate.value]
    level = [
        pair.b if pair.a == system else pair.a for pair in own if not (pair.reliable or pair in untested)
    ]
    led = [pair.b for pair in untested if pair.a == system]
    led_by = [pair.a for pair in untested if pair.b == system]

    def some(names: list[str], conjunction: str, most: int) -> str:
        if len(names) <= most:
            return listed(names, conjunction)
        return (
            f"{'all' if conjunction == 'and' else 'any of the'} {len(own):,} others"
            if len(names) == len(own)
            else f"{len(names):,} of the other {len(own):,}"
        )

    clauses = [
        f"is reliably better than {some(beaten, 'and', 3)}" if beaten else "",
        f"is reliably worse than {some(beaten_by, 'and', 3)}" if beaten_by else "",
        f"leads {some(led, 'and', 3)} by a gap that cannot be tested" if led else "",
        f"trails {some(led_by, 'and', 3)} by a gap that cannot be tested" if led_by else "",
        f"cannot yet be told apart from {some(level, 'or', 5)}" if level else "",
    ]
    *others, final = filter(None, clauses)
    return f"{', '.join(others)}, and {final}" if others else final


def _every_pair(ranked: list[str], pairs: Sequence[Difference]) -> list[str]:
    better: dict[str, list[str]] = {name: [] for name in ranked}
    level: dict[str, list[str]] = {name: [] for name in ranked}
    for pair in pairs:
        (better if pair.reliable else level)[pair.a].append(pair.b)
    return [
        *(f"{name} is reliably better than {listed(rest)}." for name, rest in better.items() if rest),
        *(
            f"{name} cannot yet be told apart from {listed(rest, 'or')}."
            for name, rest in level.items()
            if rest
        ),
    ]
