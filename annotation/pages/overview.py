"""The leaderboard and its pages: a study's first page, and each system's with what goes wrong in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from annotation.figure_cache.store import remembered
from annotation.listening.counted_ratings import rater_tally
from annotation.models import ListeningTest, Study, System
from annotation.pages.navigation import Choice, choice_of, render_page
from annotation.pages.scoring import panel_context
from annotation.reports.current import source_of
from annotation.reports.failures import faults_of, usual_baseline
from annotation.reports.listening import findings_by_set
from annotation.results.findings import Findings
from annotation.results.joining import Results, results_of
from annotation.results.observations import Doubt
from annotation.results.paper_layout import Choices, lay_out_paper, usual_references
from annotation.results.rated import RatedResult
from annotation.results.result import Result, caveat_lines
from annotation.results.wording.verdicts import Verdict, brief_verdict, verdict_of
from annotation.studies.access import must_stay_blind, study_reader
from annotation.studies.sets import outputs_expected
from autometrics.ordering import natural_order
from autometrics.scoring.tables import NO_LIMITS, Cell, figure_cell
from autometrics.text.languages import language_name


class Figure(NamedTuple):
    heading: str
    cell: Cell
    bar: list[str]
    """The interval's start, the figure and the interval's end, as percentages of the column's range."""


class Row(NamedTuple):
    system: str
    system_id: int | None
    """A MUSHRA test's anchor has a row, but is no system."""
    is_reference: bool
    figures: list[Figure]


class Leaderboard(NamedTuple):
    """Of one test set. Its rows are in the order of its first column, which the first sentence is about."""

    test_set: str
    test: int | None
    verdict: list[str]
    basis: str
    rows: list[Row]
    caveats: list[str]
    notes: list[str]
    worst_beside_best: Mapping[str, str] | None
    """What the Listen page is asked for."""


def leaderboards(choice: Choice) -> list[Leaderboard]:
    """One for each chosen set that has a figure."""
    tests = {name: test.pk for name in choice.sets if (test := choice.test_for(name)) and test.opened_at}

    def compute(study: Study) -> list[Leaderboard]:
        results = results_of(source_of(study))
        system_ids = {each.label: each.pk for each in study.systems.all()}
        heard = {name: findings_by_set(study.tests.get(pk=pk)).get(name) for name, pk in tests.items()}
        found = (_leaderboard(results, name, heard.get(name), system_ids) for name in choice.sets)
        return [each for each in found if each]

    return remembered(choice.study, ("leaderboards", choice.sets, tests), compute)


def _leaderboard(
    everything: Results, test_set: str, findings: Findings | None, system_ids: Mapping[str, int]
) -> Leaderboard | None:
    findings = findings if findings and findings.is_rated else None
    metrics = [each for each in everything.scored if each.test_set == test_set and each.by_default]
    # The leaderboard shows no pooled rate, whose interval takes a bootstrap.
    metrics = [replace(each, means_only=each.measure.key in ("cer", "wer")) for each in metrics]
    # Papers lead with WER, and a metric with no better direction can rank nothing.
    metrics.sort(key=lambda each: (each.measure.lower_is_better is None, each.measure.key != "wer"))
    # In a dialogue, the right words in the wrong voice are no use.
    metrics.sort(key=lambda each: each.measure.key != "speaker_accuracy")
    rated: list[Result] = [findings.headline] if findings else []
    in_use = (name for each in metrics for name in each.systems if name not in everything.retired)
    systems = list(dict.fromkeys([*(name for each in rated for name in each.systems), *in_use]))
    columns = [each.among(systems) for each in (*rated, *metrics)]
    columns = [each for each in columns if any(map(each.has, each.systems))]
    if not columns:
        return None
    first, references = columns[0], usual_references(everything)
    ranked = first.ranked(systems) if first.measure.lower_is_better is not None else systems
    layout = lay_out_paper(Results(columns, everything.references), Choices(rows=ranked))
    table, rivals = layout.shown, [name for name in ranked if name not in references]

    verdict, heard = brief_verdict(columns, rivals), verdict_of(findings) if findings else Verdict("")
    placed = [name for name in rivals if first.has(name)] if first.measure.lower_is_better is not None else []
    if findings and findings.scale.tells_apart:
        verdict.insert(0, " ".join(heard.sentences))
    elif findings and findings.decision:
        verdict[0] = " ".join(heard.sentences)
    by_column = [
        _figures(heading.result, title, list(layout.names), [row[place] for row in table.rows])
        for place, (heading, title) in enumerate(zip(layout.headings, table.columns[1:], strict=True), 1)
    ]
    return Leaderboard(
        test_set=test_set,
        test=findings.test.id if findings and findings.test else None,
        verdict=verdict,
        basis=" ".join([heard.basis, *heard.sentences]),
        rows=[
            Row(name, system_ids.get(name), name in layout.references, list(figures))
            for name, *figures in zip(layout.names, *by_column, strict=True)
        ],
        caveats=caveat_lines(columns, without=Doubt.SIMULATED),
        notes=[
            *table.notes,
            *(f"{each.spoken}: {said}." for each in columns if (said := each.measure.description)),
        ],
        worst_beside_best=first.clips(placed[-1], against=first.best(placed[:-1])) if placed[1:] else None,
    )


def _figures(result: Result, heading: str, systems: Sequence[str], cells: Sequence[Cell]) -> list[Figure]:
    # A joint ranking is counted from the average system, and not on the scale of the answers.
    is_joint = isinstance(result, RatedResult) and result.joint and not result.versus
    limits = NO_LIMITS if is_joint else result.measure.limits
    is_level = all(cell.strong for cell in cells if cell.value is not None)  # all in bold would say nothing

    def plain(system: str, cell: Cell) -> Cell:
        figure, strong = figure_cell(cell.value, cell.low, cell.high, cell.places, within=limits), cell.strong
        return replace(figure, words=cell.words, strong=strong and not is_level, clips=result.clips(system))

    cells = list(map(plain, systems, cells))
    drawn = [number for cell in cells for number in (cell.low, cell.value, cell.high) if number is not None]
    start, width = min(drawn, default=0), max(drawn, default=0) - min(drawn, default=0)

    def bar(cell: Cell) -> list[str]:
        known = [each for each in (cell.low, cell.value, cell.high) if each is not None]
        return [f"{100 * (each - start) / width:.1f}%" for each in known] if width and len(known) == 3 else []

    return [Figure(heading, cell, bar(cell)) for cell in cells]


@study_reader
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    choice = choice_of(request, study)
    # Progress is read first, so that the page keeps refreshing until it has shown the last score.
    scoring = panel_context(study)
    unfinished = study.tests.exclude(status=ListeningTest.Status.CLOSED).order_by("-pk")
    test = next((each for each in unfinished if each.opened_at), unfinished.first())
    return render_page(
        request,
        study,
        "studies/study.html",
        choice=choice,
        boards=leaderboards(choice),
        unfinished_test=test,
        raters=test and rater_tally(test).kept,
        **scoring,
        **_contents(study),
    )


def _contents(study: Study) -> dict[str, Any]:
    """What has been imported."""
    systems = study.systems.annotate(
        # An output that `synth` failed to make has no audio, and does not count.
        output_count=Count("outputs", filter=None if study.suite else Q(outputs__audio__isnull=False)),
        silent=Count("outputs", filter=Q(outputs__audio__silent=True)),
        minutes=Sum("outputs__audio__seconds") / 60,
    )
    expected = outputs_expected(study)
    for system in systems:
        system.expected = sum(count for (pk, _), count in expected.items() if pk == system.pk)  # type: ignore[attr-defined]
    sizes = dict(study.items.order_by().values_list("test_set").annotate(Count("pk")))
    languages = study.items.order_by("language").values_list("language", flat=True).distinct()
    return {
        "sets": [(name, sizes[name]) for name in sorted(sizes, key=natural_order) if any(sizes)],
        "languages": [language_name(code) for code in languages or [study.language]],
        "item_count": sum(sizes.values()),
        "systems": systems,
        "baselines": [system for system in systems if not system.is_checkpoint],
        "checkpoints": sorted(
            (system for system in systems if system.is_checkpoint),
            key=lambda system: (natural_order(system.run), system.step),
        ),
    }


@study_reader
def system_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    system, choice = get_object_or_404(study.systems, pk=pk), choice_of(request, study)
    answered = set(system.outputs.order_by().values_list("item__test_set", flat=True).distinct())
    others = list(study.systems.exclude(pk=pk))
    named = (other for other in others if str(other.pk) == request.GET.get("baseline"))
    baseline = next(named, None) or usual_baseline(system, others)
    boards, parts = {board.test_set: board for board in leaderboards(choice)}, []
    for test_set in (name for name in choice.sets if name in answered):
        blind = must_stay_blind(request, study, study.items.filter(test_set=test_set))
        faults = [] if blind or study.suite else _faults(study, test_set, system, baseline)
        board = boards.get(test_set)
        row = next((row for row in board.rows if row.system == system.label), None) if board else None
        parts.append({"test_set": test_set, "blind": blind, "faults": faults, "board": board, "row": row})
    return render_page(
        request,
        study,
        "studies/system.html",
        choice=choice,
        system=system,
        baseline=baseline,
        others=[other for other in others if not other.retired or other == baseline],
        parts=parts,
    )


def _faults(study: Study, test_set: str, system: System, baseline: System | None) -> list[dict[str, Any]]:
    """One for each language of the set."""
    by_language = faults_of(study, test_set, [system, baseline])
    return [
        {
            "only_language": language if len(by_language) > 1 else None,
            "language": language_name(language),
            "warnings": own.warnings,
            "sections": list(own.sections(found.get(baseline.label) if baseline else None)),
        }
        for language, found in by_language.items()
        if (own := found.get(system.label))
    ]
