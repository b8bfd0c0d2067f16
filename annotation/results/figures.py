"""A report's figures, unrounded and unclipped, as JSON and as rows."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from annotation.records import Record
from annotation.results.correlations import Correlated
from annotation.results.findings import Causes, Findings, Share
from annotation.results.rated import RatedResult, Reliability
from annotation.results.result import Result, caveats_cell, caveats_json, gathered
from annotation.results.scored import ScoredResult
from annotation.results.wording.looks import decision_as_dict
from annotation.results.wording.metric_tables import pairs_listed
from annotation.stats.analysis import Analysis, Difference, SystemMean, baseline_second
from annotation.stats.intervals import Estimate, Interval
from annotation.stats.pairs import PairAnalysis, PairMean
from autometrics.scoring.takes import summary_as_dict

if TYPE_CHECKING:
    from annotation.results.report import Report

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
    *("scale", "language", "note", "study", "test", "provisional", "simulated", "caveats"),
)


def findings_as_dict(findings: Findings) -> dict[str, Any]:
    about, test, (low, high) = findings.about, findings.about.test, findings.scale.ends
    measures = {
        result.measure.key: {
            "name": result.measure.label,
            "description": result.measure.question,
            **analysis_as_dict(result.analysis),
            **_reliability_as_dict(result.reliability),
            **_by_system(findings, result),
            "all_raters": {
                **analysis_as_dict(result.everyone.analysis),
                **_reliability_as_dict(result.everyone.reliability),
            },
        }
        for result in findings.results
    }
    return {
        "id": test.id if test else None,
        "name": about.title,
        **({"set": about.test_set} if about.test_set else {}),
        "kind": about.scale.kind,
        "status": test.status if test else None,
        "scale": {"name": about.scale.name, "low": low, "high": high},
        **({"tells_apart": True} if about.scale.tells_apart else {}),
        "roles": dict(about.roles),
        "baseline": about.baseline or None,
        "provisional": bool(about.provisional),
        "coverage": asdict(test.coverage) if test else None,
        "raters": asdict(about.raters),
        "flagged_raters": {
            name: asdict(each) for name, each in findings.rater_agreement.items() if each.flagged
        },
        "headline": findings.headline.measure.key,
        "measures": measures,
        "unplayed": {name: count for name, count in about.systems.items() if count},
        "shared_items": findings.headline.observed.on_shared_items,
        "stated_caveats": [each.as_dict() for each in findings.headline.observed.caveats],
        "caveats": caveats_json(gathered(findings.results)),
        **({"marks": _causes_as_dict(about.causes)} if about.causes else {}),
        **({"confusion": about.picks.counts} if about.picks else {}),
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


def _by_system(findings: Findings, result: RatedResult) -> dict[str, Any]:
    """One figure for each system, against the baseline or from the joint ranking."""
    if baseline := findings.about.baseline:
        pairs = baseline_second(baseline, result.analysis.differences)
        return {"against_baseline": {pair.a: difference_as_dict(pair) for pair in pairs}}
    if ranking := result.joint:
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
        "of_items": pair.of_items,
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
    low, high = estimate.ends
    return {
        **_interval(estimate.interval),
        "low": low,
        "high": high,
        "naive": _interval(estimate.naive),
        "note": estimate.caveat,
    }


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
        for result in findings.results:
            kept = rater_set == "kept"
            reliability = result.reliability if kept else result.everyone.reliability
            figures = (
                {"row": row, "estimate": value} for row, value in _reliability_as_dict(reliability).items()
            )
            for record in (
                *_analysis_records(result.analysis if kept else result.everyone.analysis, roles),
                *figures,
            ):
                yield {
                    **record,
                    **about,
                    "measure": result.measure.key,
                    "rater_set": rater_set,
                    "scale": scale,
                    **_doubts(result, record),
                }
    for result in findings.results:
        for record in _by_system_records(_by_system(findings, result)):
            yield {
                "scale": scale,
                **record,
                **about,
                "measure": result.measure.key,
                "rater_set": "kept",
                **_doubts(result, record),
            }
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


def metric_as_dict(metric: ScoredResult, report: "Report") -> dict[str, Any]:
    measure, is_current = metric.measure, metric in report.metrics
    heard, yardsticks = report.partly_heard(metric), report.yardsticks(metric)
    return {
        "metric": measure.key,
        "unit": measure.unit,
        "lower_is_better": measure.lower_is_better,
        **({"set": metric.test_set} if report.has_sets else {}),
        "language": measure.language,
        "current": is_current,
        "recipe": measure.recipe.get("metric", {}),
        "systems": {system: summary_as_dict(summary) for system, summary in metric.estimates.items()},
        "heard": {system: summary_as_dict(summary) for system, summary in heard.items()},
        "differences": [difference_as_dict(pair) for pair in pairs_listed(metric, yardsticks)]
        if is_current
        else [],
        **({"baselines": yardsticks} if yardsticks else {}),
        "correlations": _correlations_as_dict(report.correlated.get(metric)),
        "caveats": [each.as_dict() for each in metric.caveats] if is_current else [],
    }


def metric_records(metric: ScoredResult, report: "Report") -> Iterator[Record]:
    measure, figures = metric.measure, metric_as_dict(metric, report)
    about: Record = {
        "provisional": bool(report.scores_due),
        "measure": measure.key,
        "scale": measure.unit,
        "language": measure.language,
        "set": metric.test_set,
    }
    for row, part in (
        ("metric" if figures["current"] else "earlier_metric", "systems"),
        ("heard_metric", "heard"),
    ):
        for system, summary in figures[part].items():
            own = {
                **about,
                "system": system,
                "caveats": caveats_cell(metric, system) if figures["current"] else "",
            }
            yield {**summary, **own, "estimate": summary["mean"], "row": row, "note": measure.description}
            yield from (
                {**own, "row": name, "estimate": summary[name]} for name in ("p50", "p95") if name in summary
            )
            yield from ({**own, **each} for each in _take_records(summary.get("takes")))
    for pair in figures["differences"]:
        record = {**pair, **about, "system": pair["a"], "versus": pair["b"], "row": "metric_difference"}
        yield {**record, **_doubts(metric, record)}
    for level, found in (figures["correlations"] or {}).items():
        of_level = {**about, "scale": None, "n": found["n"]}
        for name in ("spearman", "pearson"):
            coefficient = found[name] or {}
            yield {
                **coefficient,
                **of_level,
                "row": f"{name}_by_{level}",
                "estimate": coefficient.get("value"),
            }
        yield {**of_level, "row": f"ceiling_by_{level}", "estimate": found["ceiling"]}


def _doubts(result: Result, record: Mapping[str, Any]) -> Record:
    return {"caveats": caveats_cell(result, record.get("system"), record.get("versus"))}


def _correlations_as_dict(found: Correlated | None) -> dict[str, Any] | None:
    if not found:
        return None
    return {
        "clip": {**asdict(found.by_clip), "ceiling": found.clip_ceiling},
        "system": {**asdict(found.by_system), "ceiling": found.system_ceiling},
    }


def _take_records(takes: Mapping[str, Any] | None) -> Iterator[Record]:
    if takes:
        yield from (
            {"row": "take_mean", "estimate": mean, "note": take} for take, mean in takes["means"].items()
        )
        yield {"row": "sd_between_takes", "estimate": takes["sd"], "n": takes["count"]}
        yield {"row": "sd_within_items", "estimate": takes["item_sd"], "n": takes["count"]}
