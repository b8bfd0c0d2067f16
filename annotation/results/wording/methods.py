"""The sentences of a paper's methods paragraph that the results themselves give."""

from collections.abc import Iterator, Sequence

from annotation.results.findings import Findings
from annotation.results.result import counted, listed
from annotation.results.scored import ScoredResult
from annotation.results.wording.looks import method_sentences
from annotation.results.wording.metric_tables import by_recipe
from autometrics.scoring.tables import decimal
from autometrics.text.languages import language_name


def listening_methods(
    findings: Findings, design: Sequence[str], screening: Sequence[str], *, with_reasons: bool
) -> Iterator[str]:
    """Only a study knows its `design`, and whom its `screening` stopped."""
    if not len(findings.headline.everyone.ratings):
        return
    yield from design or [f"Ratings on a {findings.scale.phrase} were read from a file."]
    if causes := findings.causes:
        hides_text = findings.test and not findings.test.shows_text
        words = "" if hides_text else "mark the words that sounded wrong and "
        names = listed([f"“{name}”" for name in causes.names], most=len(causes.names))
        yield f"After rating a clip, raters could, but did not have to, {words}choose causes from {names}."
    yield from _raters(findings, screening, with_reasons=with_reasons)
    yield from _comparisons(findings)
    yield from _statistics(findings)


def metric_methods(metrics: Sequence[ScoredResult]) -> Iterator[str]:
    several_languages = len({each.measure.language for each in metrics}) > 1
    for description, owners in by_recipe(metrics).items():
        labels = dict.fromkeys(
            f"{each.label} in {language_name(each.language)}" if several_languages else each.label
            for each in (owner.measure for owner in owners)
        )
        yield f"For {listed([*labels], most=len(labels))}, the recipe was: {description}."
    if metrics:
        yield "The automatic metrics' 95% intervals are over items."
    if any(summary.takes for each in metrics for summary in each.estimates.values()):
        yield "The scores of an item's takes were averaged first."
    if any(each.differences for each in metrics):
        holm = ", with Holm's adjustment within each metric" * any(each.differences[1:] for each in metrics)
        yield f"Systems were compared on a metric by a t test paired by item{holm}."


def _raters(findings: Findings, screening: Sequence[str], *, with_reasons: bool) -> Iterator[str]:
    raters, kept = findings.raters, findings.headline.analysis
    noun = "simulated rater" if findings.simulated else "rater"
    if raters.excluded:
        reasons = "; ".join(
            f"{reason[:1].lower()}{reason[1:]}" + (f": {count:,}" if count != raters.excluded else "")
            for reason, count in raters.reasons.items()
        )
        total = counted(raters.kept + raters.excluded + raters.pending, noun)
        why = f" ({reasons})" if reasons and with_reasons else ""
        yield f"Of {total}, we excluded {raters.excluded:,}{why}."
    elif findings.test:
        yield "No rater who answered a trial was excluded."
    if raters.pending:
        yield f"We left out {counted(raters.pending, noun)} who had yet to pass a check."
    yield from screening
    table = findings.headline.ratings
    systems = {*kept.systems, *findings.headline.compared}
    of_what = "" if findings.test else f" of {counted(len(systems), 'system')}"
    each = " for each question" if findings.test and len(findings.results) > 1 else ""
    on_items = f" on {counted(len(set(table.item.tolist())), 'item')}" if table.names_items else ""
    yield (
        f"The results rest on {counted(kept.ratings, 'rating')}{each}{of_what}, from "
        f"{counted(kept.raters, noun)}{on_items}."
    )


def _comparisons(findings: Findings) -> Iterator[str]:
    pairs, compared = len(findings.headline.analysis.differences), "Each pair of systems"
    if (baseline := findings.baseline) and not findings.test:
        compared = f"Each pair of a system and the baseline, {baseline},"
    elif baseline:
        yield f"Every page paired one system with the baseline, {baseline}; no other pairs were compared."
        compared = "Each such pair"
        if not findings.scale.compares:
            yield "Only a rater's first rating of each of the baseline's clips was counted."
    if findings.scale.compares:
        share = "share of preferences (a tie counting half)"
        share = "share of right answers, tested against 0.5" if findings.scale.tells_apart else share
        figure = share if findings.scale.is_share else "mean answer"
        yield f"{compared} was scored by its {figure}, corrected for the side on which each was played."
    elif pairs:
        basis = "the items that both had" if findings.on_shared_items else "all of their ratings"
        yield f"{compared} was compared on {basis}."


def _statistics(findings: Findings) -> Iterator[str]:
    pairs = len(findings.headline.differences)
    clusters = "both rater and item" if findings.headline.ratings.names_items else "rater only"
    which = "The descriptive" if findings.decision else "The"
    yield (
        f"{which} 95% confidence intervals are t intervals with standard errors clustered by {clusters} "
        "(CR2 correction), and are not adjusted for multiple comparisons."
    )
    if any(each.estimate.lopsided for each in findings.headline.analysis.systems.values()):
        yield (
            "Near an end of the scale, a mean's interval reached at least as far inwards as one on the "
            "logit scale."
        )
    if findings.decision:
        yield from method_sentences(findings, findings.decision)
    elif pairs:
        roles = f", counting the {listed(list(findings.roles.values()))}" if findings.roles else ""
        holm = f" after Holm's adjustment over the {pairs:,} pairs of systems{roles}" if pairs > 1 else ""
        yield f"A difference was called reliable when its two-sided p was under 0.05{holm}."
    if any(pair.p and not pair.estimate.interval for pair in findings.headline.analysis.differences):
        yield "A unanimous difference was given the p of the same ratings with one answer a step nearer even."
    if findings.scale.is_share and pairs:
        share = "share" if findings.scale.tells_apart else "preference"
        yield f"A {share} on k items was given a p of at least 2^(1 − k)."
    if findings.headline.joint:
        model = "a Bradley–Terry model" if findings.scale.is_share else "least squares"
        yield (
            f"The systems were also ranked jointly by {model}, with figures that sum to zero and "
            "intervals from the same clustering."
        )
    if (alpha := findings.headline.analysis.alpha.ordinal) is not None:
        measure = f" for {findings.headline.measure.label}" if findings.results[1:] else ""
        yield f"Agreement between raters{measure} was {decimal(alpha)} (Krippendorff's ordinal alpha)."
