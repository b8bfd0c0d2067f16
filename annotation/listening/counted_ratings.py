"""Whose ratings count."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import F, Q

from annotation.models import ListeningTest, Sitting

_UNPROVEN = "Has not yet passed a check"


@dataclass(frozen=True)
class RaterTally:
    """Raters who answered at least one trial. A rater is kept if any of their sittings counts."""

    kept: int
    excluded: int
    pending: int
    reasons: dict[str, int]


def not_excluded(prefix: str = "") -> Q:
    """A filter on sittings; `prefix` is the path to them from another model, such as `trial__sitting__`."""
    fields = {"exclusion": "", "rater__exclusion": "", "rater__preview": False}
    return Q(**{prefix + name: value for name, value in fields.items()})


def counting(prefix: str = "") -> Q:
    """Sittings whose ratings count. Without the last rule, leaving early would dodge the checks."""
    finished = Q(**{f"{prefix}finished_at__isnull": False})
    passing = Q(**{f"{prefix}checks_passed__gt": F(f"{prefix}checks_failed")})
    return not_excluded(prefix) & (finished | passing)


def why_not_counted(sitting: Sitting) -> str:
    """The rule of `counting` in words; empty when the sitting counts."""
    if reason := sitting.rater.exclusion or sitting.exclusion:
        return reason
    return "" if sitting.finished_at or sitting.checks_passed > sitting.checks_failed else _UNPROVEN


def rater_tally(test: ListeningTest) -> RaterTally:
    reasons_by_rater: dict[int, set[str]] = {}
    sittings = Sitting.objects.filter(rater__test=test, rater__preview=False, answered__gt=0)
    for sitting in sittings.select_related("rater"):
        reasons_by_rater.setdefault(sitting.rater_id, set()).add(why_not_counted(sitting))
    uncounted = [reasons - {_UNPROVEN} for reasons in reasons_by_rater.values() if "" not in reasons]
    excluded = Counter(min(reasons) for reasons in uncounted if reasons)
    return RaterTally(
        kept=len(reasons_by_rater) - len(uncounted),
        excluded=excluded.total(),
        pending=len(uncounted) - excluded.total(),
        reasons=dict(excluded),
    )
