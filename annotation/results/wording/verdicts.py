"""Who is reliably better than whom, in a few sentences however many systems there are."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from annotation.results.curves import Curve
from annotation.results.findings import Findings
from annotation.results.result import Result, counted, listed
from annotation.results.wording.looks import verdict_notes, verdict_sentences
from annotation.stats.analysis import Difference, baseline_second
from autometrics.ordering import group_values
from autometrics.scoring.tables import decimal

_LEVEL = "cannot yet be told apart from"
_MOST_SPELLED_OUT = 4
_MOST_BASELINES_SPELLED_OUT = 3


class Verdict(NamedTuple):
    basis: str
    """What the sentences rest on, or why there are none."""
    sentences: Sequence[str] = ()
    notes: Sequence[str] = ()


def verdict_of(findings: Findings) -> Verdict:
    if not findings.is_rated:
        return Verdict(_why_unrated(findings))
    on, kept = f"On {findings.headline.measure.label} ({findings.scale.phrase})", findings.headline.analysis
    if not (decision := findings.decision):
        evidence = f"{counted(kept.ratings, 'rating')} by {counted(kept.raters, 'rater')}"
        return Verdict(f"{on}, from {evidence}:", _listeners_verdict(findings))
    if look := decision.look:
        planned = decision.plan.looks
        on += f", after look {look} of {len(planned)}, which took {planned[look - 1].raters} raters"
    return Verdict(
        f"{on}:", verdict_sentences(decision, findings.scale), [*verdict_notes(findings, decision)]
    )


def _why_unrated(findings: Findings) -> str:
    if findings.has_exclusions:
        return "No ratings count yet: every rater so far is excluded, or has yet to pass the checks."
    if findings.test and not findings.test.has_opened:
        return "No ratings yet: this listening test has not opened."
    return "No ratings yet."


def _listeners_verdict(findings: Findings) -> list[str]:
    kept = findings.headline.analysis
    pairs = kept.differences
    wins = Counter(pair.a for pair in pairs if pair.reliable)
    ranked = [name for name in findings.systems if findings.headline.has(name)]
    if not pairs:
        return [f"Only {name} has ratings, so there is nothing to compare it with." for name in ranked]
    if findings.scale.tells_apart:
        return [_told_apart(pair) for pair in baseline_second(findings.baseline, pairs)]
    if findings.baseline:
        return _against_baseline(findings.baseline, pairs)
    if not wins:
        who = listed(ranked) if len(ranked) <= _MOST_SPELLED_OUT else f"The {len(ranked):,} systems"
        return [
            "No system is reliably better than another on these ratings.",
            f"{who} cannot yet be told apart.",
        ]
    if len(ranked) <= _MOST_SPELLED_OUT:
        better = group_values((pair.a, pair.b) for pair in pairs if pair.reliable)
        level = group_values((pair.a, pair.b) for pair in pairs if not pair.reliable)
        return [
            *(f"{name} is reliably better than {listed(better[name])}." for name in ranked if name in better),
            *(f"{name} {_LEVEL} {listed(level[name], 'or')}." for name in ranked if name in level),
        ]
    # That the hidden reference wins and the anchor loses is no news.
    contenders = [name for name in ranked if name not in findings.roles]
    first, last = findings.headline.best(contenders), contenders[-1]
    reliable = wins.total()
    tally = (
        f"All {len(pairs):,} pairs differ reliably."
        if reliable == len(pairs)
        else f"Of the {len(pairs):,} pairs, {reliable:,} {'differs' if reliable == 1 else 'differ'} reliably "
        f"and {len(pairs) - reliable:,} cannot yet be told apart."
    )
    if findings.scale.compares:
        return [f"{first} does best over its pairs. It {standing(first, pairs)}.", tally]
    means = {name: kept.systems[name].estimate.value for name in contenders}
    field = f"of the {len(contenders):,} systems" + (" under test" if findings.roles else "")
    highest = "has the highest mean" if means[first] == max(means.values()) else "does best on shared items"
    lowest = "has the lowest" if means[last] == min(means.values()) else "does worst"
    return [
        f"{first} {highest} {field}, {decimal(means[first])}. It {standing(first, pairs)}.",
        f"{last} {lowest}, {decimal(means[last])}. It {standing(last, pairs)}.",
        tally,
    ]


def brief_verdict(results: Sequence[Result], rivals: Sequence[str]) -> list[str]:
    """For the top of a page: who is best among these systems on the first result, and then on the others."""
    ranking = [each for each in results if each.measure.lower_is_better is not None]
    others = [(each, each.pairs_among(rivals)) for each in ranking[1:]]
    deciding = [each for each, pairs in others if any(pair.reliable for pair in pairs)]
    sentences = [_who_is_best(each, rivals) for each in [*ranking[:1], *deciding][:_MOST_SPELLED_OUT]]
    if level := [_short_name(each) for each, pairs in others if pairs and each not in deciding]:
        sentences.append(f"On {listed(level, 'or')}, no system is reliably better than another.")
    return sentences


def _who_is_best(result: Result, rivals: Sequence[str]) -> str:
    name, pairs = _short_name(result), result.pairs_among(rivals)
    if result.baseline and result.differences:
        return f"On {name}: {' '.join(_against_baseline(result.baseline, result.differences))}"
    if not pairs:
        return f"On {name}, there are not yet two systems to compare."
    best = result.best(rivals)
    if not any(pair.reliable for pair in pairs):
        is_ahead = any(pair.a == best and pair.estimate.value != pair.even for pair in pairs)
        return f"On {name}, {f'{best} is ahead, but ' * is_ahead}no system is reliably better than another."
    is_clear = sum(pair.reliable and pair.a == best for pair in pairs) == sum(map(result.has, rivals)) - 1
    return f"On {name}, {best} {'is the best system' if is_clear else 'leads'}: it {standing(best, pairs)}."


def _short_name(result: Result) -> str:
    """For a page that has already named its test set."""
    return result.measure.heading if result.place in ("", result.test_set) else result.spoken


def standing(system: str, pairs: Sequence[Difference]) -> str:
    """The rest of a sentence about one system, such as "is reliably better than b and c"."""
    own = [pair for pair in pairs if system in (pair.a, pair.b)]
    beaten = [pair.b for pair in own if pair.reliable and pair.a == system]
    beaten_by = [pair.a for pair in own if pair.reliable and pair.b == system]
    untested = [pair for pair in own if pair.p_holm is None and pair.estimate.value]
    level = [pair.seen_from(system).b for pair in own if not (pair.reliable or pair in untested)]
    led = [pair.b for pair in untested if pair.a == system]
    led_by = [pair.a for pair in untested if pair.b == system]

    def some(names: list[str], conjunction: str, most: int) -> str:
        if len(names) <= most:
            return listed(names, conjunction)
        if len(names) == len(own):
            return f"{'all' if conjunction == 'and' else 'any of the'} {len(own):,} others"
        return f"{len(names):,} of the other {len(own):,}"

    clauses = [
        f"is reliably better than {some(beaten, 'and', 3)}" if beaten else "",
        f"is reliably worse than {some(beaten_by, 'and', 3)}" if beaten_by else "",
        f"leads {some(led, 'and', 3)} by a gap that cannot be tested" if led else "",
        f"trails {some(led_by, 'and', 3)} by a gap that cannot be tested" if led_by else "",
        f"{_LEVEL} {some(level, 'or', 5)}" if level else "",
    ]
    *others, final = filter(None, clauses)
    return f"{', '.join(others)}, and {final}" if others else final


def _told_apart(pair: Difference) -> str:
    right = f"{100 * pair.estimate.value:.0f}% of their answers were right, where guessing gives 50%"
    if pair.reliable and pair.estimate.value > pair.even:
        return f"Raters can reliably tell {pair.a} from {pair.b}: {right}."
    return f"These ratings do not show that raters can tell {pair.a} from {pair.b}: {right}."


def _against_baseline(baseline: str, pairs: Sequence[Difference]) -> list[str]:
    standings = {
        "{} {} reliably better than": [pair.a for pair in pairs if pair.reliable and pair.b == baseline],
        "{} {} reliably worse than": [pair.b for pair in pairs if pair.reliable and pair.a == baseline],
        "{} " + _LEVEL: [pair.b if pair.a == baseline else pair.a for pair in pairs if not pair.reliable],
    }
    sentences = [
        f"{words.format(listed(names), 'is' if len(names) == 1 else 'are')} the baseline, {baseline}."
        for words, names in standings.items()
        if names
    ]
    return sentences + ["The other systems were not compared with each other."] * (len(pairs) > 1)


def metrics_verdict(curves: Sequence[Curve]) -> list[str]:
    """A metric with no better direction has no winner. A long training run is summed up by its curve."""
    ranking = {each.result: each for each in curves if each.result.measure.lower_is_better is not None}
    deciding = [each for each in ranking if any(pair.reliable for pair in each.differences)]
    sentences = [
        _of_long_run(ranking[each]) if ranking[each].yardsticks else _leader(each)
        for each in deciding[:_MOST_SPELLED_OUT]
    ]
    if more := deciding[_MOST_SPELLED_OUT:]:
        sentences.append(f"Some systems also differ reliably on {listed([each.spoken for each in more])}.")
    if level := [each.spoken for each in ranking if each.differences and each not in deciding]:
        sentences.append(f"On {listed(level, 'or')}, no system is reliably better than another.")
    return sentences


def _leader(metric: Result) -> str:
    best, sign = metric.best(), -1 if metric.measure.lower_is_better else 1
    merits = {name: sign * each.mean for name, each in metric.estimates.items() if each.mean is not None}
    lead = "has the best mean" if merits[best] == max(merits.values()) else "does best on shared items"
    return f"On {metric.spoken}, {best} {lead}. It {standing(best, metric.differences)}."


def _of_long_run(curve: Curve) -> str:
    best = f", {curve.best} is the best checkpoint." if curve.best else ":"
    sentences = [f"On {curve.result.spoken}{best}"]
    for baseline in curve.yardsticks[:_MOST_BASELINES_SPELLED_OUT]:
        pairs = [p for p in curve.result.differences if {p.a, p.b} & {*curve.yardsticks} == {baseline}]
        better = sum(pair.reliable and pair.b == baseline for pair in pairs)
        worse = sum(pair.reliable and pair.a == baseline for pair in pairs)
        sentences.append(
            f"Against {baseline}, {better:,} of {len(pairs):,} are reliably better, and {worse:,} worse."
        )
    return " ".join(sentences)
