"""All that is known about single clips: their scores, transcripts, ratings, marks and comments."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Count, Q

from annotation.listening.counted_ratings import counted_ratings
from annotation.listening.kinds.base import Kind, kind_of, questions_of
from annotation.listening.marks import Mark, cause_names, words_to_mark
from annotation.models import Clip, Item, ListeningTest, Output, Recipe, Score, Study, System
from annotation.models.ordering import Natural
from annotation.pages.timeline import Timeline
from annotation.reports.listening import counted_marks
from annotation.scoring.stored import SUITE_PREFIX, metric_of
from autometrics.metrics import all_metrics
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.ordering import group_values
from autometrics.scoring.tables import decimal
from autometrics.suites import find_suite
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import Stretch, align, is_unspaced

_PREFERENCES = {-1: "lost", 0: "tied", 1: "won"}
_SHADES = 4


class Figure(NamedTuple):
    key: str
    """What the Listen page sorts by."""
    name: str
    value: str
    detail: str = ""


class Word(NamedTuple):
    text: str
    raters: int
    shade: int
    """From 0, where nobody marked it, to 4, where over three in four did."""


class MarkedText(NamedTuple):
    raters: int
    marking_raters: int
    words: list[Word]
    causes: list[tuple[str, int]]
    """Commonest first."""


@dataclass
class ClipFacts:
    output: Output
    ratings: list[Figure] = field(default_factory=list)
    scores: list[Figure] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)
    transcript: str | None = None
    marked: list[Stretch] = field(default_factory=list)
    """The text beside its transcript."""
    raters_marks: MarkedText | None = None
    comments: list[tuple[str, str, str]] = field(default_factory=list)
    """The rater's pseudonym, the clip's place on their page, and their words. See `add_comments`."""
    details: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of its scores, by metric."""
    timeline: Timeline | None = None

    @property
    def has_errors(self) -> bool:
        return any(stretch.said != stretch.heard for stretch in self.marked)


def clip_facts(
    study: Study, items: Sequence[Item], test: ListeningTest | None, systems: Iterable[System]
) -> list[ClipFacts]:
    """In the order of the systems' names."""
    by_id, recipes = {item.pk: item for item in items}, recipes_in_force(study)
    outputs = Output.objects.filter(item__in=by_id, system__in=systems).select_related("system")
    ordered = outputs.order_by(Natural("system__name"), "system__version", Natural("take"))
    found = {output.pk: ClipFacts(output) for output in ordered}
    for clip in found.values():
        clip.output.item = by_id[clip.output.item_id]
    places = {recipe.pk: place for place, recipe in enumerate(recipes)}
    scores = Score.objects.filter(output__in=found, recipe__in=places)
    for score in sorted(scores, key=lambda score: places[score.recipe_id]):
        _add_score(found[score.output_id], score, recipes[places[score.recipe_id]])
    if test:
        questions, answers, marks = questions_of(test), _answers(test, items), marked_texts(items, test)
        for pk, clip in found.items():
            clip.raters_marks = marks.get(pk)
            for question in questions:
                if given := answers.get((pk, question.key)):
                    clip.ratings.append(_rated(question.key, question.name, given, kind_of(test)))
    return list(found.values())


def recipes_in_force(study: Study) -> list[Recipe]:
    """In the order of the report, each with its metric's present label."""
    places = {metric.key: place for place, metric in enumerate(all_metrics())}
    recipes = list(Recipe.objects.filter(pk__in=study.metrics.values("recipe")).order_by("pk"))
    for recipe in recipes:
        metric = metric_of(recipe)
        recipe.label, recipe.unit, recipe.lower_is_better = metric.label, metric.unit, metric.lower_is_better
    return sorted(recipes, key=lambda recipe: places.get(recipe.metric, len(places)))


def _add_score(clip: ClipFacts, score: Score, recipe: Recipe) -> None:
    clip.transcript = score.details.get("transcript", clip.transcript)
    clip.details[recipe.metric] = score.details
    if recipe.metric.startswith(SUITE_PREFIX):
        _add_grade(clip, score, recipe)
        return
    if score.value is None:
        clip.scores.append(Figure(recipe.metric, recipe.label, "Failed"))
        # Where the model gave no audio, every metric has that one reason.
        is_absent = "error" in (clip.output.synthesis or ())
        remark = ("Why it failed" if is_absent else f"{recipe.label} failed", score.error)
        if remark not in clip.remarks:
            clip.remarks.append(remark)
        return
    places, unit = (1, "%") if recipe.unit == "%" else (3, f" {recipe.unit}".rstrip())
    clip.scores.append(Figure(recipe.metric, recipe.label, decimal(score.value, places) + unit))
    if reason := score.details.get("reason"):
        clip.remarks.append((recipe.label, reason))
    if recipe.metric in ("cer", "wer") and clip.transcript is not None and not clip.marked:
        item, details = clip.output.item, {"transcript": clip.transcript}
        heard = Heard(clip.output.system, item, item.language, item.text, details, recipe.settings)
        clip.marked = align(*heard.tokens, joiner="" if is_unspaced(item.language) else " ")


def _add_grade(clip: ClipFacts, score: Score, recipe: Recipe) -> None:
    suite, item = find_suite(recipe.metric.removeprefix(SUITE_PREFIX)), clip.output.item
    if score.value is None:
        clip.scores.append(Figure(recipe.metric, "Grade", "Failed"))
        clip.remarks.append(("Why it failed", score.error))
    else:
        clip.scores.append(Figure(recipe.metric, "Grade", _grade_text(suite, score.value)))
        graded = BenchItem(key=item.key, language=item.language, reference=item.reference, facts=item.facts)
        clip.marked = suite.marked(graded, score.details.get("transcript", clip.output.text), recipe.settings)
    for name, detail in score.details.items():
        # A judge's other details are bookkeeping, such as its tokens.
        is_wanted = name == "reason" if suite.uses_judge else name != "transcript"
        if is_wanted and isinstance(detail, str | int) and detail != "":
            clip.remarks.append((name.replace("_", " ").capitalize(), str(detail)))


def _grade_text(suite: Suite, value: float) -> str:
    if (suite.worst, suite.best) == (0, 1):
        return {0.0: "Wrong", 1.0: "Right"}.get(value, f"Partly right ({value:g})")
    return f"{value:.3g} out of {suite.best:g}" if suite.best > 1 else suite.cell(value).text


def _answers(test: ListeningTest, items: Sequence[Item]) -> dict[tuple[int, str], Counter[int]]:
    """By output and question. An answer about a pair counts for one clip and against the other."""
    ratings = counted_ratings(test).filter(clip__item__in=items)
    answers: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)
    is_keyed = kind_of(test).is_keyed
    rows = ratings.order_by().values_list("clip__output", "versus__output", "question", "value")
    for output, other, question, value, count in rows.annotate(Count("pk")):
        answers[output, question][value] += count
        if other and not is_keyed:
            answers[other, question][-value] += count
    return dict(answers)


def _rated(key: str, name: str, answers: Counter[int], kind: Kind) -> Figure:
    """On the report's scale."""
    mean, words = statistics.fmean(answers.elements()), _PREFERENCES if kind.is_share else {}
    words = {kind.low: "no", kind.high: "yes"} if kind.is_keyed else words
    spread = (f"{words.get(value, decimal(value, 0))} (×{n})" for value, n in sorted(answers.items()))
    shown = decimal((mean + 1) / 2 if kind.is_share else mean, 2)
    return Figure(f"rating:{key}", name, shown, ", ".join(spread))


def add_comments(clips: Sequence[ClipFacts], item: Item, test: ListeningTest) -> None:
    """Apart from the rest, because only members may read them."""
    found = {clip.output.pk: clip for clip in clips}
    ratings = counted_ratings(test).filter(clip__item=item).exclude(trial__comment="")
    for rating in ratings.select_related("clip", "versus", "trial__sitting__rater").order_by("pk"):
        for heard, slot in ((rating.clip, rating.slot), (rating.versus, 1 - rating.slot)):
            # A comment is about a page, so the reader needs to know which clip this one was.
            place = f"as {chr(ord('A') + slot)}" if len(rating.trial.stimuli) > 1 else ""
            comment = (rating.trial.sitting.rater.pseudonym, place, rating.trial.comment)
            if heard and heard.output_id in found and comment not in found[heard.output_id].comments:
                found[heard.output_id].comments.append(comment)


def marks_by_output(test: ListeningTest, which: Q) -> dict[int, list[Mark | None]]:
    """One for each rater who heard it on these pages."""
    output_of = dict(test.clips.filter(variant=Clip.Variant.PLAIN).values_list("pk", "output"))
    marks = counted_marks(test, which)
    return group_values((output_of[clip], mark) for _, clip, mark in marks if clip in output_of)


def marked_texts(items: Sequence[Item], test: ListeningTest) -> dict[int, MarkedText]:
    """By output: its text, shaded by how many raters marked each word."""
    if not test.allow_marks:
        return {}
    heard, causes = marks_by_output(test, Q(item__in=items)), cause_names(test.causes)
    words = {item.pk: words_to_mark(test, item) for item in items}
    outputs = Output.objects.filter(pk__in=heard).values_list("pk", "item")
    return {output: _shaded(words[item], causes, heard[output]) for output, item in outputs}


def _shaded(words: list[str], causes: list[str], hearings: list[Mark | None]) -> MarkedText:
    marks = [mark for mark in hearings if mark]
    on_word = Counter(word for mark in marks for word in zip(mark["places"], mark["words"], strict=True))
    counts = [(word, on_word[place, word]) for place, word in enumerate(words)]
    shaded = [Word(word, count, math.ceil(_SHADES * count / len(hearings))) for word, count in counts]
    given = Counter(causes[place] for mark in marks for place in mark["causes"])
    return MarkedText(len(hearings), len(marks), shaded, given.most_common())
