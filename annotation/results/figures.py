"""A report's figures, unrounded and unclipped, as JSON and as rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain, product
from typing import TYPE_CHECKING, Any

from annotation.records import Record
from annotation.results.document import Sheet
from annotation.results.findings import Causes, Findings
from annotation.results.observations import SIMULATED
from annotation.results.rated import RatedResult
from annotation.results.result import caveats_json, gathered
from annotation.results.scored import ScoredResult
from annotation.results.wording.looks import minutes_of
from annotation.results.wording.metric_tables import pairs_listed
from annotation.stats.analysis import Analysis, Difference, SystemMean, baseline_second
from annotation.stats.intervals import Estimate, Interval
from annotation.stats.pairs import PairAnalysis, PairMean
from autometrics.metrics.base import Summary
from autometrics.ordering import natural_order

if TYPE_CHECKING:
    from annotation.results.report import Report
    from annotation.stats.looks import Decision, Ruling
    from autometrics.scoring.batch import BatchScores

_Json = dict[str, Any]
_COUNTS = ("n", "missing", "failed")
_RARE = ("takes", "p50", "p95")
_RELIABILITY = ("icc_2_1", "icc_2_k", "raters_per_clip", "split_half")
_UNRANKED = ("above", "below", "unlinked")
_INTERVAL = ("low", "high", "half_width", "se", "df")
_SHARES = ("share_for", "share_neither", "share_against")
_IN_ROWS = {"mean": "estimate", "value": "estimate", "a": "system", "b": "versus"}
_OF_HEARINGS = "Share of hearings, 0 to 1"
_RANKING_SCALES = {
    "least_squares": "Least squares, in points from the average system",
    "bradley_terry": "Bradley-Terry, in log odds from the average system",
}
_COLUMNS = (
    *("row", "measure", "rater_set", "system", "versus", "estimate", *_INTERVAL, "p", "p_holm", "reliable"),
    *("naive_low", "naive_high", "pooled", "pooled_low", "pooled_high"),
    *("n", "raters", "items", "missing", "failed", "pending"),
    *("role", "tested_against", *_SHARES),
    *("scale", "language", "note", "study", "test", "provisional", "simulated", "caveats"),
)


def summary_as_json(report: "Report") -> _Json:
    tests = {name: findings_as_dict(each) for name, each in report.findings_by_set.items()}
    rated = (each for findings in report.findings_by_set.values() for each in findings.results)
    caveats = gathered([*rated, *report.tried], *[SIMULATED] * report.simulated, *report.scores_due)
    of_study = {"language": report.language, "unfinished_scoring": bool(report.scores_due)}
    return {
        "study": report.name,
        **(of_study if report.is_study else {}),
        "simulated": report.simulated,
        "test": tests[report.findings.test_set] if report.findings else None,
        "metrics": [_metric_as_dict(each, report) for each in (*report.tried, *report.earlier)],
        "caveats": caveats_json(caveats),
        **({"sets": {name: {"test": tests.get(name)} for name in report.sets}} if any(report.sets) else {}),
    }


def findings_as_dict(findings: Findings) -> _Json:
    test, decision, (low, high) = findings.test, findings.decision, findings.scale.ends
    measures = {
        result.measure.key: {
            "name": result.measure.label,
            "description": result.measure.question,
            **_panel_as_dict(result),
            **_by_system(result),
            "all_raters": _panel_as_dict(result.everyone),
        }
        for result in findings.results
    }
    return {
        "id": test.id if test else None,
        "name": findings.title,
        **({"set": findings.test_set} if findings.test_set else {}),
        "kind": findings.scale.kind,
        "status": test.status if test else None,
        "scale": {"name": findings.scale.name, "low": low, "high": high},
        **({"tells_apart": True} if findings.scale.tells_apart else {}),
        "roles": dict(findings.roles),
        "baseline": findings.baseline or None,
        "provisional": bool(findings.provisional),
        "coverage": dict(vars(test.coverage)) if test else None,
        "raters": asdict(findings.raters),
        "flagged_raters": {
            name: asdict(one) for name, one in findings.rater_agreement.items() if one.flagged
        },
        "headline": findings.headline.measure.key,
        "measures": measures,
        "unplayed": {name: count for name, count in findings.unplayed.items() if count},
        "shared_items": findings.on_shared_items,
        "stated_caveats": [each.as_dict() for each in findings.headline.observed.caveats],
        "caveats": caveats_json(gathered(findings.results)),
        **({"marks": _causes_as_dict(findings.causes)} if findings.causes else {}),
        **({} if findings.picks is None else {"confusion": findings.picks}),
        **({"decision": _decision_as_dict(decision, findings.raters.everyone)} if decision else {}),
    }


def _panel_as_dict(result: RatedResult) -> _Json:
    """The figures of the kept raters, or of them all."""
    reliability = {name: getattr(result.reliability, name) for name in _RELIABILITY}
    return analysis_as_dict(result.analysis) | reliability


def _by_system(result: RatedResult) -> _Json:
    """One figure for each system, against the baseline or from the joint ranking."""
    if result.baseline:
        pairs = baseline_second(result.baseline, result.differences)
        return {"against_baseline": {pair.a: _difference_as_dict(pair) for pair in pairs}}
    if ranking := result.joint:
        method = "bradley_terry" if ranking.is_bradley_terry else "least_squares"
        unranked = {place: getattr(ranking, place) for place in _UNRANKED}
        return {"ranking": {"method": method, "systems": _systems(ranking.systems, "estimate"), **unranked}}
    return {}


def analysis_as_dict(analysis: Analysis) -> _Json:
    bias = analysis.side_bias if isinstance(analysis, PairAnalysis) else None
    return {
        "ratings": analysis.ratings,
        "raters": analysis.raters,
        "alpha": asdict(analysis.alpha),
        "systems": _systems(analysis.systems, "mean"),
        "differences": [_difference_as_dict(pair) for pair in analysis.differences],
        **({"side_bias": _estimate(bias)} if bias else {}),
    }


def _systems(systems: Mapping[str, SystemMean], figure: str) -> _Json:
    return {
        name: {"n": each.n, "raters": each.raters, "items": each.items, **_estimate(each.estimate, figure)}
        for name, each in systems.items()
    }


def _difference_as_dict(pair: Difference) -> _Json:
    found: _Json = {"a": pair.a, "b": pair.b, "items": pair.shared_items, "of_items": pair.of_items}
    found |= _estimate(pair.estimate) | {"p": pair.p, "p_holm": pair.p_holm, "reliable": pair.reliable}
    if isinstance(pair, PairMean):
        shares = dict(zip(_SHARES, pair.shares, strict=True))
        found |= {"tested_against": pair.even, **shares, "n": pair.n, "raters": pair.raters}
    if pair.verdict:
        found |= {"verdict": pair.verdict, "level": pair.estimate.interval and pair.estimate.interval.level}
    return found


def _estimate(estimate: Estimate, figure: str = "estimate") -> _Json:
    def interval(own: Interval | None) -> _Json:
        return {name: getattr(own, name) if own else None for name in _INTERVAL}

    low, high = estimate.ends
    found = {figure: estimate.value, **interval(estimate.interval), "low": low, "high": high}
    return found | {"naive": interval(estimate.naive), "note": estimate.caveat}


def _causes_as_dict(causes: Causes) -> _Json:
    systems = {}
    for name, shares in causes.systems.items():
        by_cause = {
            cause: {"marked": round(share.estimate.value * share.n), **_estimate(share.estimate)}
            for cause, share in shares.items()
        }
        systems[name] = {"n": shares[""].n, "any": by_cause.pop(""), "causes": by_cause}
    return {"raters": causes.raters, "marking_raters": causes.marking_raters, "systems": systems}


def _decision_as_dict(decision: "Decision", raters: int) -> _Json:
    """`raters` is all who spent time on the test."""
    plan, following = decision.plan, decision.next_look
    return {
        "look": decision.look,
        "stop": decision.stop,
        "comparisons": [_ruling_as_dict(decision, ruling) for ruling in decision.rulings],
        "margin": plan.difference,
        "tested_against": decision.even,
        "raters": plan.looks[decision.look - 1].raters if decision.look else 0,
        "next_look_raters": following.raters if following and not decision.stop else None,
        "looks": [[_ruling_as_dict(decision, ruling) for ruling in look] for look in decision.history],
        "recomputed": decision.recomputed,
        "minutes": minutes_of(decision, raters),
        "plan": plan.as_json(),
    }


def _ruling_as_dict(decision: "Decision", ruling: "Ruling") -> _Json:
    interval = ruling.interval
    return {
        "a": ruling.a,
        "b": ruling.b,
        "estimate": ruling.estimate,
        "low": interval.low if interval else None,
        "high": interval.high if interval else None,
        "verdict": ruling.verdict,
        "look": ruling.look,
        "level": decision.plan.looks[ruling.look - 1].level if ruling.look else None,
        "stopped_early": decision.is_early(ruling),
    }


def _metric_as_dict(metric: ScoredResult, report: "Report") -> _Json:
    measure, is_current = metric.measure, metric in report.metrics
    yardsticks = report.curves[metric].yardsticks if is_current else []
    # Empty unless some of its items were heard, and some were not.
    heard = {} if report.heard.get(metric, metric) is metric else report.heard[metric].estimates
    correlations = None
    if found := report.correlated.get(metric):
        correlations = {
            "clip": {**asdict(found.by_clip), "ceiling": found.clip_ceiling},
            "system": {**asdict(found.by_system), "ceiling": found.system_ceiling},
        }
    return {
        "metric": measure.key,
        "unit": measure.unit,
        "lower_is_better": measure.lower_is_better,
        **({"set": metric.test_set} if any(report.sets) else {}),
        "language": measure.language,
        "current": is_current,
        "recipe": measure.recipe.get("metric", {}),
        "systems": {system: _summary_as_dict(summary) for system, summary in metric.estimates.items()},
        "heard": {system: _summary_as_dict(summary) for system, summary in heard.items() if summary.n},
        "differences": [*map(_difference_as_dict, pairs_listed(metric, yardsticks))] if is_current else [],
        **({"baselines": yardsticks} if yardsticks else {}),
        "correlations": correlations,
        "caveats": [each.as_dict() for each in metric.caveats] if is_current else [],
    }


def _summary_as_dict(summary: Summary) -> _Json:
    return {name: value for name, value in asdict(summary).items() if value is not None or name not in _RARE}


def batch_as_dict(scores: "BatchScores", results: Sequence[ScoredResult]) -> _Json:
    """The JSON of `score`. A mean over several sets or languages would mean nothing, so they get counts."""
    names, answered = sorted(scores.batch.systems, key=natural_order), scores.answered

    def figures(system: str, key: str, sets: Sequence[str]) -> _Json:
        own = [r for r in results if r.measure.key == key and r.test_set in sets and system in r.estimates]

        def combined(parts: Sequence[ScoredResult]) -> _Json:
            summaries = [part.estimates[system] for part in parts]
            counts: _Json = {name: sum(getattr(each, name) for each in summaries) for name in _COUNTS}
            return _summary_as_dict(summaries[0] if len(sets) == len(parts) == 1 else Summary(**counts))

        languages = {
            language: combined([each for each in own if each.measure.language == language])
            for language in sorted({each.measure.language for each in own})
        }
        return {**combined(own), "languages": languages}

    def of_systems(systems: Sequence[str], sets: Sequence[str]) -> _Json:
        keys = [metric.key for metric in scores.metrics]
        return {"systems": {name: {key: figures(name, key, sets) for key in keys} for name in systems}}

    whole = of_systems(names, sets := scores.batch.sets)
    if any(sets):
        whole["sets"] = {own: of_systems([n for n in names if (n, own) in answered], [own]) for own in sets}
    return {**scores.as_dict(whole), "caveats": caveats_json(gathered(results))}


def summary_as_rows(report: "Report") -> Sheet:
    """The same figures as the JSON, from which each row is taken."""
    records = chain(
        *map(findings_records, report.findings_by_set.values()),
        *(_metric_records(metric, report) for metric in (*report.tried, *report.earlier)),
    )
    about = {"study": report.name, "simulated": report.simulated} if report.is_study else {}
    has_looks = any(findings.decision for findings in report.findings_by_set.values())
    # A plain study's file has no column that only test sets or looks would fill.
    columns = ("set",) * any(report.sets) + _COLUMNS + ("verdict", "level") * has_looks
    return Sheet(columns, ({**record, **about} for record in records))


def _row(row: str, figures: Mapping[str, Any], **cells: object) -> _Json:
    """From an estimate, a system's mean or a pair, as the JSON has it."""
    renamed = {new: figures[old] for old, new in _IN_ROWS.items() if old in figures}
    naive = {f"naive_{end}": value for end, value in figures.get("naive", {}).items()}
    return {**figures, **renamed, **naive, "row": row, **cells}


def findings_records(findings: Findings) -> Iterator[Record]:
    test, raters = findings_as_dict(findings), findings.raters
    about = {"test": test["name"], "set": findings.test_set, "provisional": test["provisional"]}
    about["simulated"] = findings.simulated
    for rater_set, result in product(("kept", "all"), findings.results):
        kept = test["measures"][result.measure.key]
        panel = {**about, "measure": result.measure.key, "rater_set": rater_set, "scale": result.scale.label}
        for row in _panel_rows(kept if rater_set == "kept" else kept["all_raters"], test["roles"]):
            yield {**panel, **row, "caveats": result.caveats_cell(row.get("system"), row.get("versus"))}
    for name, system in test["marks"]["systems"].items() if "marks" in test else ():
        own = {**about, "system": name, "n": system["n"], "rater_set": "kept", "scale": _OF_HEARINGS}
        yield _row("marked", system["any"], **own)
        yield from (_row("cause", share, measure=cause, **own) for cause, share in system["causes"].items())
    for rater_set in ("kept", "excluded", "pending"):
        yield _row("raters", about, rater_set=rater_set, raters=getattr(raters, rater_set))
    for reason, count in raters.reasons.items():
        yield _row("exclusion", about, rater_set="excluded", raters=count, note=reason)
    for name, flagged in test["flagged_raters"].items():
        yield _row("flagged_rater", about, estimate=flagged["correlation"], n=flagged["clips"], note=name)


def _panel_rows(panel: _Json, roles: Mapping[str, str]) -> Iterator[_Json]:
    for name, system in panel["systems"].items():
        yield _row("mean", system, system=name, role=roles.get(name))
    for pair in panel["differences"]:
        yield _row("pair" if "tested_against" in pair else "difference", pair)
    if "side_bias" in panel:
        yield _row("side_bias", panel["side_bias"])
    for level, alpha in panel["alpha"].items():
        yield {"row": f"alpha_{level}", "estimate": alpha, "n": panel["ratings"], "raters": panel["raters"]}
    yield from ({"row": name, "estimate": panel[name]} for name in _RELIABILITY)
    yield from (_row("against_baseline", pair) for pair in panel.get("against_baseline", {}).values())
    if ranking := panel.get("ranking"):
        about = {"row": "ranking", "scale": _RANKING_SCALES[ranking["method"]]}
        yield from ({**system, **about, "system": name} for name, system in ranking["systems"].items())
        yield from (
            {**about, "system": name, "note": place} for place in _UNRANKED for name in ranking[place]
        )


def _metric_records(metric: ScoredResult, report: "Report") -> Iterator[Record]:
    measure, figures = metric.measure, _metric_as_dict(metric, report)
    about: _Json = {"measure": measure.key, "scale": measure.unit, "language": measure.language}
    about |= {"set": metric.test_set, "provisional": bool(report.scores_due)}
    is_current = figures["current"]
    for row, part in (("metric" if is_current else "earlier_metric", "systems"), ("heard_metric", "heard")):
        for system, summary in figures[part].items():
            own = {**about, "system": system, "caveats": metric.caveats_cell(system) if is_current else ""}
            yield _row(row, summary, note=measure.description, **own)
            yield from (_row(name, own, estimate=summary[name]) for name in ("p50", "p95") if name in summary)
            if takes := summary.get("takes"):
                for take, mean in takes["means"].items():
                    yield _row("take_mean", own, estimate=mean, note=take)
                yield _row("sd_between_takes", own, estimate=takes["sd"], n=takes["count"])
                yield _row("sd_within_items", own, estimate=takes["item_sd"], n=takes["count"])
    for pair in figures["differences"]:
        yield _row("metric_difference", pair, caveats=metric.caveats_cell(pair["a"], pair["b"]), **about)
    for level, found in (figures["correlations"] or {}).items():
        of_level = {**about, "scale": None, "n": found["n"]}
        for name in ("spearman", "pearson"):
            yield _row(f"{name}_by_{level}", found[name] or {}, **of_level)
        yield _row(f"ceiling_by_{level}", of_level, estimate=found["ceiling"])
