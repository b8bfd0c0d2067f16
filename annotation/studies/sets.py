"""A study's test sets."""

from collections import Counter

from django.db.models import Count, QuerySet

from annotation.models import Item, ListeningTest, Output, Study
from autometrics.errors import InputError
from autometrics.ordering import natural_order


def set_names(study: Study) -> list[str]:
    """A study with no named set has one that is called ''."""
    return _sets_of(study.items.all())


def sets_played(test: ListeningTest) -> list[str]:
    return _sets_of(test.items.all())


def choose_set(study: Study, test: ListeningTest | None, wanted: str | None) -> str | None:
    """The set that a report is narrowed to. InputError if its test, or else its study, has no such set."""
    if wanted is None or wanted in (known := sets_played(test) if test else set_names(study)):
        return wanted
    cure = f"Choose one of: {', '.join(map(repr, known))}." if any(known) else "It has no named sets."
    raise InputError(f"'{test or study}' has no test set '{wanted}'. {cure}")


def outputs_expected(study: Study) -> Counter[tuple[int, str]]:
    """By system id and language: as many for each item as it has takes, in the sets that it answers."""
    sizes = study.items.order_by().values_list("test_set", "language").annotate(Count("pk"))
    outputs, sets = Output.objects.filter(system__study=study).order_by(), {name for name, _, _ in sizes}
    if len(sets) > 1:
        takes = dict.fromkeys(outputs.values_list("system", "item__test_set").distinct(), 1)
    else:
        takes = {(system, name): 1 for system in study.systems.values_list("pk", flat=True) for name in sets}
    with_takes = outputs.filter(system__in=outputs.exclude(take="").values("system"))
    for system, name, _, count in with_takes.values_list("system", "item__test_set", "item").annotate(
        Count("pk")
    ):
        takes[system, name] = max(takes.get((system, name), 1), count)
    expected: Counter[tuple[int, str]] = Counter()
    for name, language, size in sizes:
        expected.update(
            {(system, language): size * most for (system, of), most in takes.items() if of == name}
        )
    return expected


def _sets_of(items: QuerySet[Item]) -> list[str]:
    return sorted(items.order_by().values_list("test_set", flat=True).distinct(), key=natural_order) or [""]
