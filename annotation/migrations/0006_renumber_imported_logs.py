"""The first release imported an archive's log with the ids of the installation that it came from.

Those ids are found again here, by the names that the log gives them and by their order, which an import keeps.
One that cannot be told becomes "?", so that it names no other test or batch.
"""

import re
from typing import Any

from django.db import migrations

_SUBJECT = re.compile(r"(test|batch)/(\d+)(/rater/R\d+| \(.*|)$", re.DOTALL)
_REMOVED = ("deleted", "discarded")
_About = list[tuple[Any, int, str]]
"""Entries, each with the old id in its subject and what follows that."""


def renumber_logs(apps: Any, editor: Any) -> None:
    def rows(model: str, **conditions: Any) -> Any:
        found = apps.get_model("annotation", model)._base_manager.using(editor.connection.alias)
        return found.filter(**conditions).order_by("pk")

    starts: dict[int, int] = {}
    for arrival in list(rows("AuditEntry", action="imported an archive")):
        study = arrival.study_id
        entries = list(rows("AuditEntry", study=study, pk__gt=starts.get(study, 0), pk__lt=arrival.pk))
        starts[study] = arrival.pk
        erased = rows("Rater", test__study=study, withdrawn=True).values_list("test", "number")
        erased = {f"test/{test}/rater/R{number:03}" for test, number in erased}
        for kind, model in (("test", "ListeningTest"), ("batch", "Batch")):
            numbered = [(each, found) for each in entries if (found := _SUBJECT.match(each.subject))]
            about = [(each, int(found[2]), found[3]) for each, found in numbered if found[1] == kind]
            present = list(rows(model, study=study, created_at__lte=arrival.time))
            ids = _by_name(about, present)
            if kind == "test":
                raters = {test.pk: {each.number: each for each in rows("Rater", test=test)} for test in present}
                ids |= _by_raters(about, raters, ids)
            for entry, old, rest in about:
                entry.subject = f"{kind}/{ids.get(old, '?')}{rest}"[:200]
                entry.reason = "" if entry.subject in erased else entry.reason
                entry.save(update_fields=["subject", "reason"])


def _by_name(about: _About, present: list[Any]) -> dict[int, int]:
    gone = {old for entry, old, rest in about if entry.action in _REMOVED and rest.startswith(" (")}
    names = {old: rest for _, old, rest in about if rest.startswith(" (") and old not in gone}
    ids: dict[int, int] = {}
    for name in set(names.values()):
        olds = sorted(old for old in names if names[old] == name)
        # A long subject was cut short.
        news = [row.pk for row in present if f" ({row.name})".startswith(name)]
        if len(olds) == len(news):
            ids |= zip(olds, news)
    return ids


def _by_raters(about: _About, raters: dict[int, dict[int, Any]], known: dict[int, int]) -> dict[int, int]:
    """For the tests left over: by their order if they pair up, or else by where the decisions left the raters."""
    decided: dict[int, dict[int, Any]] = {}
    for entry, old, rest in about:
        if rest.startswith("/rater/") and old not in known:
            decided.setdefault(old, {})[int(rest.removeprefix("/rater/R"))] = entry
    free = [pk for pk in raters if pk not in known.values()]
    possible = {old: [pk for pk in free if last.keys() <= raters[pk].keys()] for old, last in decided.items()}
    news = sorted({pk for each in possible.values() for pk in each})
    if len(news) == len(decided):
        return dict(zip(sorted(decided), news))
    fitting = {
        old: [pk for pk in possible[old] if all(_fits(entry, raters[pk][n]) for n, entry in last.items())]
        for old, last in decided.items()
    }
    return {old: each[0] for old, each in fitting.items() if len(each) == 1}


def _fits(decision: Any, rater: Any) -> bool:
    if rater.withdrawn or decision.action in ("erased", "withdrew"):
        return bool(rater.withdrawn)
    return bool(rater.exclusion == (decision.reason if decision.action == "excluded" else ""))


class Migration(migrations.Migration):
    dependencies = [("annotation", "0005_hide_partial_studies")]
    operations = [migrations.RunPython(renumber_logs, migrations.RunPython.noop)]
