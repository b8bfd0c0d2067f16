"""What the automatic metrics say, and which of them follow the listeners, in a few sentences."""

from annotation.reports.figures.description import counted
from annotation.reports.figures.metric_findings import MetricFindings
from annotation.reports.wording.cells import decimal
from annotation.reports.wording.correlation_table import Leaning, leaning
from annotation.reports.wording.sentences import listed
from annotation.reports.wording.verdict import standing

_MOST_METRICS_SPELLED_OUT = 4
_MOST_BASELINES_SPELLED_OUT = 3


def metrics_verdict(metrics: list[MetricFindings]) -> list[str]:
    """A metric with no better direction has no winner, so it gets no sentence."""
    ranking = [each for each in metrics if each.differences and each.result.lower_is_better is not None]
    deciding = [each for each in ranking if any(pair.reliable for pair in each.differences)]
    sentences = [_leader(each) for each in deciding[:_MOST_METRICS_SPELLED_OUT]]
    if more := deciding[_MOST_METRICS_SPELLED_OUT:]:
        sentences.append(f"Some systems also differ reliably on {listed([_spoken(each) for each in more])}.")
    undecided = [each for each in ranking if not any(pair.reliable for pair in each.differences)]
    if level := [_spoken(each) for each in undecided if not each.baselines]:
        sentences.append(f"On {listed(level, 'or')}, no system is reliably better than another.")
    if level := [_spoken(each) for each in undecided if each.baselines]:
        sentences.append(f"On {listed(level, 'or')}, no checkpoint differs reliably from a baseline.")
    return [*sentences, *_trust(metrics)]


def _leader(metric: MetricFindings) -> str:
    if metric.baselines:
        return _against_baselines(metric)
    # Pairs come in the order of the systems' means, so the best system is in the first two.
    first, *rest = metric.differences
    best = first.b if rest and first.a not in (rest[0].a, rest[0].b) else first.a
    return f"On {_spoken(metric)}, {best} has the best mean. It {standing(best, metric.differences)}."


def _against_baselines(metric: MetricFindings) -> str:
    best = metric.curve.best if metric.curve else None
    sentences = [f"On {_spoken(metric)}" + (f", {best.label} is the best checkpoint." if best else ":")]
    for baseline in metric.baselines[:_MOST_BASELINES_SPELLED_OUT]:
        pairs = [p for p in metric.differences if {p.a, p.b} & {*metric.baselines} == {baseline}]
        better = sum(pair.reliable and pair.b == baseline for pair in pairs)
        worse = sum(pair.reliable and pair.a == baseline for pair in pairs)
        sentences.append(
            f"Against {baseline}, {better:,} of {len(pairs):,} are reliably better, and {worse:,} worse."
        )
    return " ".join(sentences)


def _spoken(metric: MetricFindings) -> str:
    """Such as "CER in English", for "CER (%), English"."""
    label, unit = metric.result.label, metric.result.unit
    return label + metric.name.removeprefix(label).removeprefix(f" ({unit})").replace(", ", " in ", 1)


def _trust(metrics: list[MetricFindings]) -> list[str]:
    comparisons = {_spoken(each): each.comparison for each in metrics if each.comparison}
    by_leaning: dict[Leaning, list[str]] = {}
    for name, each in comparisons.items():
        if rho := each.by_clip.spearman:
            by_leaning.setdefault(leaning(each), []).append(f"{name} (Spearman {decimal(rho.value)})")
    sentences = []
    if agreeing := by_leaning.get(Leaning.AGREES):
        verb = "moves" if len(agreeing) == 1 else "move"
        sentences.append(f"Clip by clip, {listed(agreeing)} {verb} with the listeners' scores.")
    if opposed := by_leaning.get(Leaning.DISAGREES):
        sentences.append(f"Listeners preferred the clips that score worse on {listed(opposed)}.")
    if not sentences and by_leaning and Leaning.RELATED not in by_leaning:
        clips = counted(max(each.by_clip.n for each in comparisons.values()), "clip")
        sentences.append(f"No metric is shown to agree with the listeners on these {clips}.")
    return sentences
