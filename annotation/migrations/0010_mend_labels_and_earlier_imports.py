"""The first release let two systems share a label, and kept no record of which import added which rows."""

import itertools
import re
from typing import Any

from django.db import migrations
from django.utils import timezone


def _rows(apps: Any, editor: Any, model: str, **conditions: Any) -> Any:
    found = apps.get_model("annotation", model)._base_manager.using(editor.connection.alias)
    return found.filter(**conditions).order_by("pk")


def _label(name: str, version: int) -> str:
    return name if version == 1 else f"{name} (v{version})"


def separate_labels(apps: Any, editor: Any) -> None:
    """Of version 2 of 'ours' and a system called 'ours (v2)', the second becomes 'ours (v2) [2]'."""
    for later in list(_rows(apps, editor, "System", version__gt=1)):
        later.refresh_from_db()
        systems = _rows(apps, editor, "System", study=later.study_id)
        old = _label(later.name, later.version)
        if systems.filter(name=old, version=1).exists():
            taken = {re.sub(r" \(v\d+\)$", "", name) for name in systems.values_list("name", flat=True)}
            new = next(name for n in itertools.count(2) if (name := f"{old[:190]} [{n}]") not in taken)
            systems.filter(name=old).update(name=new)
            _rows(apps, editor, "AuditEntry").create(
                study_id=later.study_id,
                action="edited",
                subject=f"system/{new}"[:200],
                reason=f"By an upgrade. name: {old} → {new}. Version {later.version} of {later.name} had the "
                "same label, so earlier reports mixed the two, and a table of scores reached only one.",
                time=timezone.now(),
            )


def find_batches(apps: Any, editor: Any) -> None:
    """Imports wrote their rows one after another, and each counted them. Where that is unclear, none is named."""
    for study in _rows(apps, editor, "Study"):
        batches = list(_rows(apps, editor, "Batch", study=study, status="imported"))
        systems = {each.pk: each for each in _rows(apps, editor, "System", study=study)}
        outputs = _rows(apps, editor, "Output", system__study=study)
        left = list(outputs.values_list("pk", "system"))
        waiting, order = [each for each in batches if each.summary.get("new_outputs")], []
        seen: set[int] = set()
        while waiting:
            fits = {each: _fit(each, left, systems, seen) for each in waiting}
            best = [each for each in waiting if fits[each] == max(fits.values()) > 0]
            if len(best) != 1:
                break
            count = best[0].summary["new_outputs"]
            outputs.filter(pk__range=(left[0][0], left[count - 1][0])).update(batch=best[0])
            seen.update(system for _, system in left[:count])
            left = left[count:]
            order.append(waiting.pop(waiting.index(best[0])))
        bringing = [each for each in batches if each.summary.get("new_items")]
        if len(bringing) > 1:
            bringing = [each for each in order if each in bringing]
        items = _rows(apps, editor, "Item", study=study)
        ids = list(items.values_list("pk", flat=True))
        if sum(each.summary["new_items"] for each in bringing) == len(ids):
            for batch in bringing:
                count = batch.summary["new_items"]
                items.filter(pk__range=(ids[0], ids[count - 1])).update(batch=batch)
                ids = ids[count:]


def _fit(batch: Any, left: list[tuple[int, int]], systems: dict[int, Any], seen: set[int]) -> int:
    """2 if the next outputs are as the batch counted them, 1 if so but for renamed systems, or else 0."""
    count = batch.summary["new_outputs"]
    runs = [(pk, len(list(run))) for pk, run in itertools.groupby(system for _, system in left[:count])]
    if "systems" in batch.summary:
        added = [each for each in batch.summary["systems"] if each["new_outputs"]]
        shape = [(each["version"], each["new_outputs"], each["action"] == "extend") for each in added]
        if shape != [(systems[pk].version, length, pk in seen) for pk, length in runs]:
            return 0
        labels = [_label(each["name"], each["version"]) for each in added]
    elif [length for _, length in runs] == [count]:  # a benchmark run
        labels = [batch.system]
    else:
        return 0
    present = [_label(systems[pk].name, systems[pk].version) for pk, _ in runs]
    moved = set(labels) - set(present)
    if moved & {_label(each.name, each.version) for each in systems.values()}:
        return 0
    return 1 if moved else 2


class Migration(migrations.Migration):
    dependencies = [("annotation", "0009_rows_name_their_batch")]
    operations = [
        migrations.RunPython(find_batches, migrations.RunPython.noop),
        migrations.RunPython(separate_labels, migrations.RunPython.noop),
    ]
