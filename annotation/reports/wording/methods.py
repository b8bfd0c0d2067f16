"""A paper's methods paragraph, from what a listening test was really set to do."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from annotation.listening.checks import FAILURES_THAT_EXCLUDE
from annotation.listening.checks.headphones import HEADPHONE_TRIALS
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds.base import Control, kind_of, questions_of
from annotation.listening.planning import design_of
from annotation.listening.playback import LUFS
from annotation.listening.pool import workload_of
from annotation.listening.raters.exclusion import decisions
from annotation.listening.takes import takes_played
from annotation.models import Clip, ListeningTest
from annotation.reports.figures.description import counted
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.report import Report
from annotation.reports.wording.causes_table import marks_method
from annotation.reports.wording.cells import decimal
from annotation.reports.wording.document import Document
from annotation.reports.wording.export_text import warnings
from annotation.reports.wording.looks import method_sentences
from annotation.reports.wording.ranking_table import ranking_method
from annotation.studies.sets import sets_played
from autometrics.text.languages import language_name


def methods_paragraph(document: Document) -> str:
    """Of ratings from elsewhere, it says only what the file shows."""
    if document.own_methods:
        return document.own_methods
    findings, sentences = document.findings, warnings(document)
    if findings and findings.headline.everyone.ratings:
        if test := findings.test:
            sentences += [*_design(test), *_questions(test), *_playback(test), *_screening(test)]
        else:
            sentences.append(f"Ratings on a {findings.scale.phrase} were read from a file.")
        sentences += marks_method(findings)
        sentences += [*_raters(findings), *_statistics(findings)]
    else:
        sentences.append("There are no listening results yet.")
    if document.report:
        sentences += _metrics(document.report)
    return " ".join([*sentences, f"The analysis used Earwitness {version('earwitness')}."])


def _design(test: ListeningTest) -> Iterator[str]:
    systems, items = counted(test.systems.count(), "system"), counted(test.items.count(), "item")
    yield f"We evaluated {systems} on {items} in {kind_of(test).method}."
    if len(sets := sets_played(test)) > 1:
        yield f"The items came from {counted(len(sets), 'test set')}, each of which was analysed by itself."
    if takes_played(test):
        yield "Where a system had several takes, one was drawn for each item, and each take equally often."
    if kind_of(test).hidden_reference and test.reference_system:
        yield f"The reference was {test.reference_system.label}."
    if test.item_choice.get("mode") == "sample":
        yield f"The items were a random sample of those available (seed {test.seed})."
    elif test.item_choice.get("mode") == "tag":
        yield f"The items were those tagged “{test.item_choice['tag']}”."
    yield f"{design_of(test).aim()}."
    yield f"Each sitting was planned to last {_length(test)}."


def _length(test: ListeningTest) -> str:
    """Long clips can keep even the shortest sitting over the limit."""
    outputs = outputs_of(test)
    fewest = workload_of(test, outputs).fewest_minutes if outputs.exists() else 0
    is_over = fewest > test.sitting_minutes
    return f"{'up to about' if is_over else 'at most'} {counted(max(fewest, test.sitting_minutes), 'minute')}"


def _questions(test: ListeningTest) -> Iterator[str]:
    kind, questions = kind_of(test), questions_of(test)
    for question in questions:
        if kind.control == Control.LABELS:
            answers = "chose " + _listed([f"“{label}”" for label in question.labels.values()], "or")
        else:
            ends = [
                f"{value:{'+' if kind.low < 0 else '-'}d}".replace("-", "−")
                + (f" (“{question.labels[value]}”)" if question.labels.get(value) else "")
                for value in (kind.low, kind.high)
            ]
            answers = f"answered on a scale from {' to '.join(ends)}"
        who = f"For {question.name.lower()}, raters" if questions[1:] else "Raters"
        yield f"{who} were asked “{question.text}” and {answers}."
    if len(kind.headline) > 1:
        names = [question.name.lower() for question in questions if question.key in kind.headline]
        yield f"{kind.name} was the mean of {_listed(names)}."


def _playback(test: ListeningTest) -> Iterator[str]:
    rate = f" at {test.sample_rate / 1000:g} kHz" if test.sample_rate else ""
    level = f"levelled to −{-LUFS:g} LUFS" if test.level_loudness else "without loudness levelling"
    text = "shown" if test.show_text else "hidden"
    yield f"Clips were played in a web browser{rate}, {level}, with the systems' names withheld."
    yield f"The text was {text}, and every clip had to be played before answering."
    if test.clips.filter(variant=Clip.Variant.TURN).exists():
        yield "Raters could first hear the earlier turns of the conversation."


def _screening(test: ListeningTest) -> Iterator[str]:
    others = "turned away" if test.turn_away_non_native else "excluded"
    language = language_name(test.raters_language)
    yield f"Raters declared their first language, and those for whom it was not {language} were {others}."
    # The clips that were made when the test opened say what raters really met.
    made = set(test.clips.values_list("variant", flat=True).distinct())
    steps = {
        "set their volume": Clip.Variant.VOLUME in made,
        f"had to pass a {HEADPHONE_TRIALS}-trial headphone check": Clip.Variant.HEADPHONES in made,
        "had to pass a dictation": Clip.Variant.DICTATION in made,
        "practised on unscored trials": test.training,
    }
    if taken := [step for step, is_on in steps.items() if is_on]:
        yield f"Before rating, they {_listed(taken)}."
    checks = "attention checks"
    if Clip.Variant.DEGRADED in made:
        checks += " and a gold check with a degraded clip"
    yield f"Each sitting included {checks}, and was excluded if {FAILURES_THAT_EXCLUDE} checks were failed."
    if test.repeats:
        yield "One trial in each sitting was repeated, unscored, to measure consistency."


def _raters(findings: Findings) -> Iterator[str]:
    raters, kept = findings.about.raters, findings.headline.kept
    noun = "simulated rater" if findings.about.simulated else "rater"
    if raters.excluded:
        reasons = "; ".join(
            f"{reason[:1].lower()}{reason[1:]}" + (f": {count:,}" if count != raters.excluded else "")
            for reason, count in raters.reasons.items()
        )
        total = counted(raters.kept + raters.excluded + raters.pending, noun)
        yield f"Of {total}, we excluded {raters.excluded:,}{f' ({reasons})' if reasons else ''}."
    elif findings.test:
        yield "No rater who answered a trial was excluded."
    if raters.pending:
        yield f"We left out {counted(raters.pending, noun)} who had yet to pass a check."
    if findings.test and (stopped := _stopped_before_a_trial(findings.test)):
        yield f"The screening turned away a further {counted(stopped, noun)} before any trial."
    if findings.test and (restored := _restored(findings.test)):
        yield f"We overrode the exclusion of {counted(restored, noun)} by hand."
    table = findings.headline.kept_ratings
    systems = {*kept.systems, *(name for pair in kept.differences for name in (pair.a, pair.b))}
    of_what = "" if findings.test else f" of {counted(len(systems), 'system')}"
    each = " for each question" if findings.test and len(findings.measures) > 1 else ""
    on_items = f" on {counted(len(set(table.item.tolist())), 'item')}" if table.names_items else ""
    yield (
        f"The results rest on {counted(kept.ratings, 'rating')}{each}{of_what}, from "
        f"{counted(kept.raters, noun)}{on_items}."
    )


def _stopped_before_a_trial(test: ListeningTest) -> int:
    turned_away = test.raters.filter(preview=False, turned_away=True, withdrawn=False)
    return turned_away.exclude(sittings__answered__gt=0).count()


def _restored(test: ListeningTest) -> int:
    """Raters about whom an admin's last decision was to restore them."""
    last = dict(reversed(list(decisions(test).values_list("subject", "action"))))
    return list(last.values()).count("restored")


def _statistics(findings: Findings) -> Iterator[str]:
    pairs, compared = len(findings.headline.kept.differences), "Each pair of systems"
    if (baseline := findings.about.baseline) and not (findings.test and findings.test.baseline):
        compared = f"Each pair of a system and the baseline, {baseline},"
    elif baseline:
        yield f"Every page paired one system with the baseline, {baseline}; no other pairs were compared."
        compared = "Each such pair"
        if not findings.scale.compares:
            yield "Only a rater's first rating of each of the baseline's clips was counted."
    if findings.scale.compares:
        share = "share of preferences (a tie counting half)"
        figure = share if findings.scale.is_share else "mean answer"
        yield f"{compared} was scored by its {figure}, corrected for the side on which each was played."
    elif pairs:
        basis = "the items that both had" if findings.on_shared_items else "all of their ratings"
        yield f"{compared} was compared on {basis}."
    clusters = "both rater and item" if findings.headline.kept_ratings.names_items else "rater only"
    which = "The descriptive" if findings.about.decision else "The"
    yield (
        f"{which} 95% confidence intervals are t intervals with standard errors clustered by {clusters} "
        "(CR2 correction), and are not adjusted for multiple comparisons."
    )
    if findings.about.decision:
        yield from method_sentences(findings, findings.about.decision)
    elif pairs:
        roles = (
            f", counting the {_listed(list(findings.about.roles.values()))}" if findings.about.roles else ""
        )
        holm = f" after Holm's adjustment over the {pairs:,} pairs of systems{roles}" if pairs > 1 else ""
        yield f"A difference was called reliable when its two-sided p was under 0.05{holm}."
    if any(pair.p and not pair.estimate.interval for pair in findings.headline.kept.differences):
        yield "A unanimous difference was given the p of the same ratings with one answer a step nearer even."
    yield from ranking_method(findings)
    if (alpha := findings.headline.kept.alpha.ordinal) is not None:
        measure = f" for {findings.headline.name}" if findings.measures[1:] else ""
        yield f"Agreement between raters{measure} was {decimal(alpha)} (Krippendorff's ordinal alpha)."


def _metrics(report: Report) -> Iterator[str]:
    current = [result for result in report.metrics if result.is_current]
    several_languages = len({result.language for result in current}) > 1
    labels_by_recipe: dict[str, list[str]] = {}
    for result in current:
        label = f"{result.label} in {language_name(result.language)}" if several_languages else result.label
        labels_by_recipe.setdefault(result.description.rstrip("."), []).append(label)
    for description, labels in labels_by_recipe.items():
        yield f"For {_listed(list(dict.fromkeys(labels)))}, the recipe was: {description}."
    if current:
        yield "The automatic metrics' 95% intervals are over items."
    if any(summary.takes for result in current for summary in result.systems.values()):
        yield "The scores of an item's takes were averaged first."
    if any(metric.differences for metric in report.shown_metrics):
        holm = ", with Holm's adjustment within each metric" * any(
            m.differences[1:] for m in report.shown_metrics
        )
        yield f"Systems were compared on a metric by a t test paired by item{holm}."


def _listed(words: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
