"""Every figure of a set of findings, unrounded and unclipped, for export. Needs no database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from annotation.records import Record
from annotation.reports.figures.causes import Causes, Share
from annotation.reports.figures.findings import Findings, Measure, Reliability
from annotation.reports.figures.looks import decision_as_dict
from annotation.stats.analysis import Analysis, Difference, SystemMean
from annotation.stats.baseline import baseline_second
from annotation.stats.intervals import Estimate, Interval
from annotation.stats.pairs import PairAnalysis, PairMean

_INTERVAL = ("low", "high", "half_width", "se", "df")
_SHARES = ("share_for", "share_neither", "share_against")
_RANKING_SCALES = {
    "least_squares": "Least squares, in points from the average system",
    "bradley_terry": "Bradley-Terry, in log odds from the average system",
}
SUMMARY_COLUMNS = (
    *("row", "measure", "rater_set", "system", "versus", "estimate", *_INTERVAL, "p", "p_holm", "reliable"),
    *("naive_low", "naive_high", "pooled", "pooled_low", "pooled_high"),
    *("n", "raters", "items", "missing", "failed", "pending"),
    *("role", "tested_against", *_SHARES),
    *("scale", "language", "note", "study", "test", "provisional", "simulated"),
)


def summary_columns(records: Sequence[Record], *, in_sets: bool) -> tuple[str, ...]:
    """A plain study's file has no column that only test sets or looks would fill."""
    has_looks = any("verdict" in record for record in records)
    return ("set",) * in_sets + SUMMARY_COLUMNS + ("verdict", "level") * has_looks


def findings_as_dict(findings: Findings) -> dict[str, Any]:
    about, test, (low, high) = findings.about, findings.test, findings.scale.ends
    measures = {
        measure.key: {
            "name": measure.name,
            "description": measure.description,
            **analysis_as_dict(measure.kept),
            **_reliability_as_dict(measure.kept_reliability),
            **_by_system(findings, measure),
            "all_raters": {
                **analysis_as_dict(measure.everyone),
                **_reliability_as_dict(measure.everyones_reliability),
            },
        }
        for measure in findings.measures
    }
    return {
        "id": test.pk if test else None,
        "name": about.title,
        **({"set": about.test_set} if about.test_set else {}),
        "kind": about.scale.kind,
        "status": test.status if test else None,
        "scale": {"name": about.scale.name, "low": low, "high": high},
        "roles": dict(about.roles),
        "baseline": about.baseline or None,
        "provisional": bool(about.provisional),
        "coverage": asdict(findings.coverage) if findings.coverage else None,
        "raters": asdict(about.raters),
        "flagged_raters": {
            name: asdict(each) for name, each in findings.rater_agreement.items() if each.flagged
        },
        "headline": findings.headline.key,
        "measures": measures,
        **({"marks": _causes_as_dict(about.causes)} if about.causes else {}),
        **decision_figures(findings),
    }


def decision_figures(findings: Findings) -> dict[str, Any]:
    about = findings.about
    return {"decision": decision_as_dict(about.decision, about.raters.everyone)} if about.decision else {}


def _causes_as_dict(causes: Causes) -> dict[str, Any]:
    def figures(share: Share) -> dict[str, Any]:
        return {"marked": share.marked, "estimate": share.estimate.value, **_uncertainty(share.estimate)}

    systems = {
        name: {
            "n": system.n,
            "any": figures(system.any_mark),
            "causes": {cause: figures(share) for cause, share in system.by_cause.items()},
        }
        for name, system in causes.systems.items()
    }
    return {"raters": causes.raters, "marking_raters": causes.marking_raters, "systems": systems}


def _cause_records(causes: Causes | None) -> Iterator[Record]:
    for name, system in _causes_as_dict(causes)["systems"].items() if causes else ():
        about = {"system": name, "n": system["n"], "rater_set": "kept", "scale": "Share of hearings, 0 to 1"}
        yield {**_flat(system["any"]), **about, "row": "marked"}
        for cause, share in system["causes"].items():
            yield {**_flat(share), **about, "row": "cause", "measure": cause}


def _by_system(findings: Findings, measure: Measure) -> dict[str, Any]:
    """One figure for each system, against the baseline or from the joint ranking."""
    if baseline := findings.about.baseline:
        pairs = baseline_second(baseline, measure.kept.differences)
        return {"against_baseline": {pair.a: difference_as_dict(pair) for pair in pairs}}
    if ranking := findings.rankings.get(measure.key):
        method = "bradley_terry" if ranking.is_bradley_terry else "least_squares"
        unranked = {"above": ranking.above, "below": ranking.below, "unlinked": ranking.unlinked}
        return {"ranking": {"method": method, "systems": _systems(ranking.systems, "estimate"), **unranked}}
    return {}


def _systems(systems: Mapping[str, SystemMean], figure: str) -> dict[str, Any]:
    return {
        name: {
            "n": system.n,
            "raters": system.raters,
            "items": system.items,
            figure: system.estimate.value,
            **_uncertainty(system.estimate),
        }
        for name, system in systems.items()
    }


def analysis_as_dict(analysis: Analysis) -> dict[str, Any]:
    systems = _systems(analysis.systems, "mean")
    differences = [difference_as_dict(pair) for pair in analysis.differences]
    counts = {"ratings": analysis.ratings, "raters": analysis.raters}
    figures = {**counts, "alpha": asdict(analysis.alpha), "systems": systems, "differences": differences}
    if isinstance(analysis, PairAnalysis) and (bias := analysis.side_bias):
        return {**figures, "side_bias": {"estimate": bias.value, **_uncertainty(bias)}}
    return figures


def difference_as_dict(pair: Difference) -> dict[str, Any]:
    interval = pair.estimate.interval
    return {
        "a": pair.a,
        "b": pair.b,
        "items": pair.shared_items,
        "estimate": pair.estimate.value,
        **_uncertainty(pair.estimate),
        "p": pair.p,
        "p_holm": pair.p_holm,
        "reliable": pair.reliable,
        **_pair_figures(pair),
        **({"verdict": pair.verdict, "level": interval.level if interval else None} if pair.verdict else {}),
    }


def _reliability_as_dict(reliability: Reliability) -> dict[str, float | None]:
    icc = reliability.icc
    return {
        "icc_2_1": icc.single if icc else None,
        "icc_2_k": icc.average if icc else None,
        "raters_per_clip": icc.k if icc else None,
        "split_half": reliability.split_half,
    }


def _uncertainty(estimate: Estimate) -> dict[str, Any]:
    return {**_interval(estimate.interval), "naive": _interval(estimate.naive), "note": estimate.caveat}


def _interval(interval: Interval | None) -> dict[str, float | None]:
    return {name: getattr(interval, name) if interval else None for name in _INTERVAL}


def findings_records(findings: Findings) -> Iterator[Record]:
    """Rows for `SUMMARY_COLUMNS`."""
    raters, roles, scale = findings.about.raters, findings.about.roles, findings.scale.label
    about = {
        "test": findings.about.title,
        "set": findings.about.test_set,
        "provisional": bool(findings.about.provisional),
        "simulated": findings.about.simulated,
    }
    for rater_set in ("kept", "all"):
        for measure in findings.measures:
            kept = rater_set == "kept"
            reliability = measure.kept_reliability if kept else measure.everyones_reliability
            figures = (
                {"row": row, "estimate": value} for row, value in _reliability_as_dict(reliability).items()
            )
            for record in (*_analysis_records(measure.kept if kept else measure.everyone, roles), *figures):
                yield {**record, **about, "measure": measure.key, "rater_set": rater_set, "scale": scale}
    for measure in findings.measures:
        for record in _by_system_records(_by_system(findings, measure)):
            yield {"scale": scale, **record, **about, "measure": measure.key, "rater_set": "kept"}
    yield from ({**record, **about} for record in _cause_records(findings.about.causes))
    for rater_set, count in (
        ("kept", raters.kept),
        ("excluded", raters.excluded),
        ("pending", raters.pending),
    ):
        yield {**about, "row": "raters", "rater_set": rater_set, "raters": count}
    for reason, count in raters.reasons.items():
        yield {**about, "row": "exclusion", "rater_set": "excluded", "raters": count, "note": reason}
    for name, each in findings.rater_agreement.items():
        if each.flagged:
            yield {
                **about,
                "row": "flagged_rater",
                "estimate": each.correlation,
                "n": each.clips,
                "note": name,
            }


def _flat(figures: dict[str, Any]) -> Record:
    return {**figures, "naive_low": figures["naive"]["low"], "naive_high": figures["naive"]["high"]}


def _by_system_records(exported: dict[str, Any]) -> Iterator[Record]:
    for name, pair in exported.get("against_baseline", {}).items():
        yield {**_flat(pair), "row": "against_baseline", "system": name, "versus": pair["b"]}
    if ranking := exported.get("ranking"):
        about = {"row": "ranking", "scale": _RANKING_SCALES[ranking["method"]]}
        for name, system in ranking["systems"].items():
            yield {**system, **about, "system": name}
        for place in ("above", "below", "unlinked"):
            yield from ({**about, "system": name, "note": place} for name in ranking[place])


def _analysis_records(analysis: Analysis, roles: Mapping[str, str]) -> Iterator[Record]:
    exported = analysis_as_dict(analysis)
    for name, system in exported["systems"].items():
        yield {
            **_flat(system),
            "row": "mean",
            "system": name,
            "estimate": system["mean"],
            "role": roles.get(name),
        }
    row = "pair" if isinstance(analysis, PairAnalysis) else "difference"
    for pair in exported["differences"]:
        yield {**_flat(pair), "row": row, "system": pair["a"], "versus": pair["b"]}
    if "side_bias" in exported:
        yield {**_flat(exported["side_bias"]), "row": "side_bias"}
    for level, alpha in exported["alpha"].items():
        yield {"row": f"alpha_{level}", "estimate": alpha, "n": analysis.ratings, "raters": analysis.raters}


def _pair_figures(pair: Difference) -> dict[str, float]:
    if not isinstance(pair, PairMean):
        return {}
    shares = dict(zip(_SHARES, pair.shares, strict=True))
    return {"tested_against": pair.even, **shares, "n": pair.n, "raters": pair.raters}
