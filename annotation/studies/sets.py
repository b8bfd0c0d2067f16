"""A study's test sets."""

from django.db.models import QuerySet

from annotation.models import Item, ListeningTest, Study
from autometrics.errors import InputError
from autometrics.ordering import natural_order

UNNAMED_SET = "the unnamed set"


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


def _sets_of(items: QuerySet[Item]) -> list[str]:
    return sorted(items.order_by().values_list("test_set", flat=True).distinct(), key=natural_order) or [""]
