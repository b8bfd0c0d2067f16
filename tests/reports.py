"""A study's results in the shapes that many tests ask for."""

from types import SimpleNamespace

import numpy as np

from annotation.reports.current import build_report
from annotation.reports.listening import read_findings
from annotation.results.writers import write
from annotation.stats.table import Answers


def findings_of(test, test_set=None):
    found = read_findings(test)
    return next(iter(found.values())) if test_set is None else found[test_set]


def exported(document, name, **how):
    """A file such as tables.tex or means.svg."""
    part, _, suffix = name.partition(".")
    return write(document, suffix, part, **how)


def metric_results(study):
    """Those in force and then the earlier ones, with systems and items by their ids in the database."""
    report = build_report(study, None)
    systems = {system.label: system.pk for system in study.systems.all()}
    items = {(item.test_set, item.id_in_set): item.pk for item in study.items.all()}

    def by_ids(result):
        measured = {
            (systems[system], items[result.test_set, item]): measurement
            for system, own in result.measurements.items()
            for item, measurement in own.items()
        }
        return SimpleNamespace(
            **{
                name: getattr(result.measure, name)
                for name in ("key", "label", "unit", "lower_is_better", "language", "description")
            },
            recipe=result.measure.recipe["metric"],
            test_set=result.test_set,
            is_current=result in report.tried,
            systems={systems[system]: summary for system, summary in result.estimates.items()},
            values={output: each.value for output, each in measured.items()},
            details={output: each.details for output, each in measured.items()},
        )

    return [by_ids(result) for result in [*report.tried, *report.earlier]]


def answers_to_one_question(table, key):
    """Each row is a hearing of its own, and every rater is kept."""
    size = len(table)
    return Answers(table, [key], np.zeros(size, np.int64), np.arange(size), np.ones(size, np.bool_))
