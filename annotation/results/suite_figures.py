"""A benchmark's figures from its grades: the one mean and interval behind every output, and what each
suite reports beside them, as keys to add to the JSON and as tables."""

import itertools
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from autometrics.intervals import (
    Interval,
    percentile_interval,
    pooled_interval,
    resampled_sums,
    wilson_interval,
)
from autometrics.metrics.base import mean_summary
from autometrics.ordering import group_values
from autometrics.reading.tables.rows import cell_text
from autometrics.samples import Measurement
from autometrics.scoring.tables import Cell, Table, figure_cell, number_cell
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import Edits, is_unspaced
from autometrics.text.markup import markup_note
from autometrics.text.pinyin import KINDS, without_homophones

_Name = TypeVar("_Name", str, tuple[str, str])

_WITH_INTERVALS = "With 95% intervals."
_NAMED = {
    "right": "Only gold labels",
    "mixed": "A gold label among others",
    "wrong": "Only other labels",
    "no_label": "No label, or missing",
}
_EMOTION_FIGURES = {"wa": "WA", "ua": "UA", "macro_f1": "Macro-F1"}
_OVERLAPS = {"bleu": "BLEU", "chrf": "chrF"}
_OVERLAP_NOTE = (
    "Here a missing response is an empty translation, and a failed item is left out of every column. "
    "BLEU and chrF count case and punctuation, which a transcript may lack."
)
_ITEMS_PER_TASK = 50
# StepEval's, per cent, by column: five from arXiv 2507.16632, and the rest from stepfun-ai/Step-Audio2.
_PUBLISHED = {
    "GPT-4o Audio": (18, 42, 34, 22, 14, 82, 40, 60, 58, 64, 44),
    "Kimi-Audio": (94, 50, 10, 30, 48, 66, 56, 40, 44, 54, 54),
    "Qwen-Omni": (40, 50, 16, 28, 42, 76, 32, 54, 50, 50, 48),
    "Step-Audio-AQAA": (70, 66, 18, 14, 14, 40, 38, 48, 54, 44, 0),
    "Step-Audio 2": (98, 92, 78, 64, 46, 72, 78, 70, 78, 84, 82),
    "Step-Audio 2, updated": (100, 96, 82, 78, 60, 86, 82, 86, 88, 88, 68),
    "Step-Audio 2 mini": (100, 94, 80, 78, 60, 82, 82, 68, 74, 86, 76),
}
_STEPEVAL = "StepEval-Audio-Paralinguistic, accuracy"
_STRICT_NOTES = (
    "Strict credit counts a partly correct answer as wrong, as the published figures appear to. "
    "Avg is the mean of the columns.",
    "The published rows were not measured here. The last two are from stepfun-ai/Step-Audio2, and the rest "
    "from the paper's first version (arXiv 2507.16632). "
    "Our prompt and rubrics are not the paper's, so small gaps mean little.",
)
_PARTIAL_NOTE = (
    "Partial credit counts a partly correct answer as half. Do not compare it with published figures."
)


class Graded(NamedTuple):
    item: BenchItem
    measurement: Measurement


def suite_mean(suite: Suite, graded: Sequence[Graded]) -> float:
    if suite.is_pooled:
        return _total_edits(graded).rate
    return statistics.fmean(map(statistics.fmean, _by_task(suite, graded)))


def suite_interval(suite: Suite, graded: Sequence[Graded]) -> Interval:
    """Student's for scores, Wilson's for right or wrong, and otherwise a seeded bootstrap."""
    measurements = [each.measurement for each in graded]
    if suite.is_pooled:
        # An alternation can leave a reference with no words, and so with no rate to resample.
        worded = list(filter(pooled_weight, measurements))
        return pooled_interval([each.value for each in worded], list(map(pooled_weight, worded)))
    if not suite.is_fraction:
        summary = mean_summary(measurements, limits=(suite.worst, suite.best))
        return (None, None) if summary.low is None or summary.high is None else (summary.low, summary.high)
    values, tasks = [each.value for each in measurements], _by_task(suite, graded)
    if set(values) in ({0}, {1}) or (len(tasks) == 1 and set(values) == {0, 1}):
        return wilson_interval(sum(values), len(values))
    means = [resampled_sums(np.sort([task]), seed)[0] / len(task) for seed, task in enumerate(tasks)]
    return percentile_interval(np.mean(means, axis=0))


def pooled_weight(measurement: Measurement) -> float:
    return float(measurement.details["reference_length"])


def _total_edits(graded: Sequence[Graded]) -> Edits:
    details = [each.measurement.details for each in graded]
    return Edits(*(sum(map(itemgetter(count.name), details)) for count in fields(Edits)))


def _grouped(graded: Iterable[Graded], name_of: Callable[[BenchItem], _Name]) -> dict[_Name, list[Graded]]:
    """Sorted by name."""
    return dict(sorted(group_values((name_of(each.item), each) for each in graded).items()))


def _by_task(suite: Suite, graded: Sequence[Graded]) -> list[list[float]]:
    """Tasks weigh alike, however many items each has. Most suites are one task."""
    values = group_values((suite.task_of(item), measurement.value) for item, measurement in graded)
    return [values[task] for task in suite.tasks or [""] if task in values]


class Extras(NamedTuple):
    figures: Mapping[str, Any] = {}
    tables: Sequence[Table] = ()


def _figure(suite: Suite, graded: Sequence[Graded]) -> dict[str, Any]:
    low, high = suite_interval(suite, graded)
    return {"value": suite_mean(suite, graded), "low": low, "high": high, "n": len(graded)}


def _resampled_figure(value: float, resampled: Sequence[float]) -> dict[str, Any]:
    low, high = percentile_interval(resampled)
    return {"value": float(value), "low": low, "high": high}


def _ends(figure: Mapping[str, Any]) -> tuple[Any, Any, Any]:
    return figure.get("value"), figure.get("low"), figure.get("high")


def _edits(suite: Suite, graded: Sequence[Graded]) -> Extras:
    edits, rows = [], []
    parts = _grouped(graded, lambda item: (item.groups.get("corpus", ""), item.language))
    for (corpus, language), own in parts.items():
        total = _total_edits(own)
        edits.append({"corpus": corpus, "language": language, "value": total.rate, **vars(total)})
        counts = map(number_cell, vars(total).values())
        rows.append([Cell(corpus), Cell(language), suite.cell(total.rate), *counts])
    columns = ["Corpus", "Language", "Value", "Substituted", "Deleted", "Inserted", "Reference tokens"]
    fates = {
        side: list(filter(None, (each.measurement.details.get(name) for each in graded)))
        for side, name in (("reference", "markup_in_reference"), ("response", "markup_in_response"))
    }
    marked = {side: len(found) for side, found in fates.items()}
    note = markup_note(marked, kept=any("kept" in found for found in fates.values()))
    mandarin = {corpus: own for (corpus, language), own in parts.items() if language == "zh"}
    by_sound = _by_sound(suite, mandarin) if mandarin else Extras()
    return Extras(
        {"edits": edits, "markup": {f"{side}s": count for side, count in marked.items()}, **by_sound.figures},
        [Table("Edits", "", columns, rows, [note] if note else []), *by_sound.tables],
    )


def _by_sound(suite: Suite, mandarin: Mapping[str, Sequence[Graded]]) -> Extras:
    figures: list[dict[str, Any]] = []
    rows = []
    for corpus, own in mandarin.items():
        total = _total_edits(own)
        kinds = {kind: sum(each.measurement.details.get(kind, 0) for each in own) for kind in KINDS}
        if total.substitutions != sum(kinds.values()):
            return Extras()  # graded under a recipe that did not split them
        rate = without_homophones(total, kinds["homophone"]).rate
        figures.append({"corpus": corpus, "value": rate, **kinds})
        rows.append([Cell(corpus), suite.cell(rate), *map(number_cell, kinds.values())])
    columns = ["Corpus", "Pinyin error rate", "Homophones", "Wrong tones", "Other syllables"]
    kinds = {kind: sum(each[kind] for each in figures) for kind in KINDS}
    table = Table("Mandarin substitutions", "The pinyin error rate forgives homophones.", columns, rows)
    return Extras({"substitution_kinds": kinds, "pinyin": figures}, [table])


def _careful_choices(suite: Suite, graded: Sequence[Graded]) -> Extras:
    def careful(own: Sequence[Graded]) -> dict[str, Any]:
        regraded = [Graded(item, Measurement(one.details.get("careful", 0))) for item, one in own]
        changes = Counter(one.details.get("careful", 0) - one.value for _, one in own)
        no_choice = sum(one.details.get("choice") is None for _, one in own)
        return _figure(suite, regraded) | {"no_choice": no_choice, "gained": changes[1], "lost": changes[-1]}

    overall = careful(graded)
    by_task = {task: careful(own) for task, own in _grouped(graded, lambda item: item.groups["task"]).items()}
    counts = {"n": "Items", "no_choice": "No single choice", "gained": "Gained", "lost": "Lost"}
    rows = [
        [Cell(name), suite.cell(*_ends(figure)), *(number_cell(figure[count]) for count in counts)]
        for name, figure in [("All", overall), *by_task.items()]
    ]
    note = "This extraction is Earwitness's own. Compare only the published rule's figures with papers."
    columns = ["Task", "Value", *counts.values()]
    table = Table("With careful extraction", _WITH_INTERVALS, columns, rows, [note])
    return Extras({"careful": {**overall, "by_task": by_task}}, [table])


def _labels_named(suite: Suite, graded: Sequence[Graded]) -> Extras:
    verdicts = [each.measurement.details.get("verdict", "no_label") for each in graded]
    counts = {verdict: verdicts.count(verdict) for verdict in _NAMED}
    rows = [
        [Cell(_NAMED[each]), number_cell(count), suite.cell(count / len(graded))]
        for each, count in counts.items()
    ]
    columns = ["Reply names", "Items", "Share"]
    table = Table("What replies name", "Only the first row is right.", columns, rows)
    return Extras({"replies": counts}, [table])


def _emotions(suite: Suite, graded: Sequence[Graded]) -> Extras:
    """Data sets differ in their labels, so with several, each has its own figures as well."""
    datasets = _grouped(graded, lambda item: item.groups.get("dataset", ""))
    overall = _class_figures(suite, graded)
    by_dataset = {name: _class_figures(suite, own) for name, own in datasets.items() if len(datasets) > 1}
    rows = [
        [Cell(f"{name} {title}".strip()), suite.cell(*_ends(figures[key]))]
        for name, figures in {"": overall, **by_dataset}.items()
        for key, title in _EMOTION_FIGURES.items()
    ]
    note = "WA is accuracy. UA is the mean of the emotions' recalls."
    tables = [Table("Across emotions", _WITH_INTERVALS, ["Figure", "Value"], rows, [note])]
    caption = "Rows are gold labels, and columns are replies. No label: missing, or none or several named."
    for name, figures in (by_dataset or {"": overall}).items():
        confusion, title = figures["confusion"], f"Confusion matrix, {name}" if name else "Confusion matrix"
        rows = [
            [Cell(label), *map(number_cell, (*counts, unlabelled))]
            for label, counts, unlabelled in zip(*confusion.values(), strict=True)
        ]
        tables.append(Table(title, caption, ["Gold", *confusion["labels"], "No label"], rows))
    return Extras({**overall, "by_dataset": by_dataset} if by_dataset else overall, tables)


def _class_figures(suite: Suite, graded: Sequence[Graded]) -> dict[str, Any]:
    pairs = Counter((item.reference, measurement.details.get("label")) for item, measurement in graded)
    labels = sorted({label for pair in pairs for label in pair if label is not None})
    counts = np.array([[pairs[gold, said] for said in (*labels, None)] for gold in labels])
    # The items go in the order of the matrix's cells, whatever order they came in.
    cell_of_item = np.repeat(np.arange(counts.size), counts.ravel())
    resampled = resampled_sums(np.arange(counts.size)[:, None] == cell_of_item).T.reshape(-1, *counts.shape)
    confusion = {"labels": labels, "counts": counts[:, :-1].tolist(), "no_label": counts[:, -1].tolist()}
    ua, macro_f1 = map(_resampled_figure, _recall_and_f1(counts), _recall_and_f1(resampled))
    return {"wa": _figure(suite, graded), "ua": ua, "macro_f1": macro_f1, "confusion": confusion}


def _recall_and_f1(counts: NDArray[Any]) -> tuple[Any, Any]:
    right, gold, said = counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1), counts.sum(axis=-2)
    return _mean_ratio(right, gold), _mean_ratio(2 * right, gold + said[..., :-1])


def _mean_ratio(parts: NDArray[Any], wholes: NDArray[Any]) -> Any:
    """Over the labels that occur."""
    return (parts / np.maximum(wholes, 1)).sum(axis=-1) / (wholes > 0).sum(axis=-1)


def _directions(suite: Suite, graded: Sequence[Graded]) -> Extras:
    figures: dict[str, dict[str, Any]] = {}
    rows, notes = [], [_OVERLAP_NOTE]
    for direction, own in _grouped(graded, lambda item: item.groups["direction"]).items():
        judged, overlaps = suite_mean(suite, own), _overlap_scores(own)
        figures[direction] = {"judge": judged, **overlaps, "n": len(own)}
        cells = (figure_cell(*_ends(each)) for each in overlaps.values())
        rows.append([Cell(direction), suite.cell(judged), *cells, number_cell(len(own))])
    for name, label in _OVERLAPS.items():
        signed = group_values((each[name]["signature"], direction) for direction, each in figures.items())
        notes += [f"{label} ({', '.join(alike)}): {signature}" for signature, alike in signed.items()]
    columns = ["Direction", "Judge", *_OVERLAPS.values(), "Items"]
    table = Table("BLEU and chrF", _WITH_INTERVALS, columns, rows, notes)
    return Extras({"directions": figures}, [table])


def _overlap_scores(graded: Sequence[Graded]) -> dict[str, dict[str, Any]]:
    """The keys are "bleu" and "chrf", each with a value from 0 to 100, an interval and a signature."""
    from sacrebleu.metrics.bleu import BLEU  # slow to import, and only this suite needs it
    from sacrebleu.metrics.chrf import CHRF

    # Tidied as the references were, or an accent in another code would count as another letter.
    pairs = [(cell_text(one.details.get("translation")), tuple(item.labels)) for item, one in graded]
    # Sorted, so that the order in which items arrive cannot move the interval.
    translations, accepted = zip(*sorted(pairs), strict=True)
    streams, language = list(itertools.zip_longest(*accepted)), graded[0].item.language
    tokeniser = "char" if is_unspaced(language) else "13a"
    bleu = BLEU(tokenize="zh" if language in ("zh", "yue") else tokeniser, force=True)
    return {"bleu": _overlap(bleu, translations, streams), "chrf": _overlap(CHRF(), translations, streams)}


def _overlap(metric: Any, translations: Sequence[str], streams: Sequence[Sequence[str]]) -> dict[str, Any]:
    # sacreBLEU's own bootstrap holds every resample at once, which is a gigabyte for a large test set.
    counts = np.array(metric._extract_corpus_statistics(translations, streams))
    value, *resampled = (
        metric._compute_score_from_stats(sums.astype(int).tolist()).score
        for sums in (counts.sum(axis=0), *resampled_sums(counts.T).T)
    )
    return _resampled_figure(value, resampled) | {"signature": str(metric.get_signature())}


def _stepeval(suite: Suite, graded: Sequence[Graded]) -> Extras:
    """Each kind of credit has "Avg" and the paper's columns, as fractions."""
    figures: dict[str, Any] = {}
    for credit, own in ("partial", graded), ("strict", [Graded(item, _strict(one)) for item, one in graded]):
        tasks = _grouped(own, suite.task_of)
        columns = {column: tasks[task] for task, column in suite.tasks.items() if task in tasks}
        figures[credit] = {column: _figure(suite, each) for column, each in {"Avg": own, **columns}.items()}
    figures["absent_tasks"] = [column for task, column in suite.tasks.items() if task not in tasks]
    figures["comparable"] = all(len(tasks.get(task, ())) == _ITEMS_PER_TASK for task in suite.tasks)
    return Extras({"stepeval": figures})


def _strict(measurement: Measurement) -> Measurement:
    """Of a judge that was asked several times, the share of its verdicts that gave full credit."""
    values = [reply["value"] for reply in measurement.details.get("replies", ())]
    verdicts = [value for value in values if value is not None] or [measurement.value]
    return Measurement(verdicts.count(1) / len(verdicts))


def joint_tables(suite: Suite, extras: Mapping[str, Extras]) -> list[Table]:
    """Those with a row for each model: StepEval's, with strict credit and then with partial."""
    systems = {name: own.figures["stepeval"] for name, own in extras.items() if "stepeval" in own.figures}
    if not systems:
        return []
    columns = ["Model", "Avg", *suite.tasks.values()]

    def row(system: str, credit: str) -> list[Cell]:
        average, *tasks = (_ends(systems[system][credit].get(column, {})) for column in columns[1:])
        cells = [figure_cell(*average, times=100), *(figure_cell(*each, 0, times=100) for each in tasks)]
        return [Cell(f"{system} ({credit} credit)"), *cells]

    strict, partial = ([row(system, credit) for system in systems] for credit in ("strict", "partial"))
    for model, values in _PUBLISHED.items():
        average = number_cell(statistics.fmean(values), 2)
        strict.append([Cell(f"{model} (published)"), average, *map(number_cell, values)])
    cautions = []
    for name, own in systems.items():
        why = f"it rests on {own['partial']['Avg']['n']:,} graded items, not {_ITEMS_PER_TASK} for each task"
        if absent := own["absent_tasks"]:
            why = f"it has no graded items for {', '.join(absent)}"
        if not own["comparable"]:
            cautions.append(f"The Avg of {name} is not comparable with the published ones: {why}.")
    return [
        Table(f"{_STEPEVAL} (%)", _WITH_INTERVALS, columns, strict, [*cautions, *_STRICT_NOTES]),
        Table(f"{_STEPEVAL} with partial credit (%)", _WITH_INTERVALS, columns, partial, [_PARTIAL_NOTE]),
    ]


EXTRAS_BY_SUITE: dict[str, Callable[[Suite, Sequence[Graded]], Extras]] = {
    "asr": _edits,
    "mmau": _careful_choices,
    "events": _labels_named,
    "emotion": _emotions,
    "translation": _directions,
    "paralinguistic": _stepeval,
}
