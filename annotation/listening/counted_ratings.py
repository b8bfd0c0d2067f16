"""Whose ratings count."""

from collections import Counter

from django.db.models import F, Q, QuerySet

from annotation.models import Clip, ListeningTest, Rating, Sitting
from annotation.stats.table import RaterCounts

_UNPROVEN = "Has not yet passed a check"


def not_excluded(prefix: str = "") -> Q:
    """A filter on sittings; `prefix` is the path to them from another model, such as `trial__sitting__`."""
    fields = {"exclusion": "", "rater__exclusion": "", "rater__preview": False}
    return Q(**{prefix + name: value for name, value in fields.items()})


def counting(prefix: str = "") -> Q:
    """Sittings whose ratings count. Without the last rule, leaving early would dodge the checks."""
    finished = Q(**{f"{prefix}finished_at__isnull": False})
    passing = Q(**{f"{prefix}checks_passed__gt": F(f"{prefix}checks_failed")})
    return not_excluded(prefix) & (finished | passing)


def counted_ratings(test: ListeningTest) -> QuerySet[Rating]:
    """Of the systems' own clips, and so without MUSHRA's anchors."""
    scored = Rating.objects.filter(clip__test=test, clip__variant=Clip.Variant.PLAIN, counted=True)
    return scored.filter(counting("trial__sitting__"))


def why_not_counted(sitting: Sitting) -> str:
    """The rule of `counting` in words; empty when the sitting counts."""
    if reason := sitting.rater.exclusion or sitting.exclusion:
        return reason
    return "" if sitting.finished_at or sitting.checks_passed > sitting.checks_failed else _UNPROVEN


def rater_tally(test: ListeningTest) -> RaterCounts:
    reasons_by_rater: dict[int, set[str]] = {}
    sittings = Sitting.objects.filter(rater__test=test, rater__preview=False, answered__gt=0)
    for sitting in sittings.select_related("rater"):
        reasons_by_rater.setdefault(sitting.rater_id, set()).add(why_not_counted(sitting))
    uncounted = [reasons - {_UNPROVEN} for reasons in reasons_by_rater.values() if "" not in reasons]
    excluded = Counter(min(reasons) for reasons in uncounted if reasons)
    return RaterCounts(
        kept=len(reasons_by_rater) - len(uncounted),
        excluded=excluded.total(),
        pending=len(uncounted) - excluded.total(),
        reasons=dict(excluded),
    )
