"""Filling a study in from the file that `earwitness score --out` writes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from annotation.models import Output, Recipe, Score, Study, StudyMetric
from annotation.scoring.rereading import ask_to_reread
from annotation.scoring.stored import metric_named, sample_of, score_row, store_recipe
from annotation.scoring.worker_cache import SharedCache, interruptible
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.metrics.error_rates import CharacterErrorRate
from autometrics.metrics.timing import TIMINGS
from autometrics.reading.layouts.sets import key_in_study
from autometrics.recipes import fingerprint
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.score_file import OPTIONAL_HASHES, ScoreFile, Shard, input_hashes, read_score_file

_EXAMPLES = 5
_ByInputs = dict[frozenset[tuple[str, str | None]], list[int]]


@dataclass(frozen=True)
class Imported:
    added: int
    known: int
    warnings: list[str]
    columns: Sequence[str] = ()
    """Of a table: those that became metrics."""

    def __str__(self) -> str:
        known = f" The study already had {self.known:,}." if self.known else ""
        columns = f" The metrics are: {', '.join(self.columns)}." if self.columns else ""
        return f"Added {self.added:,} score{'' if self.added == 1 else 's'}.{known}{columns}"


@transaction.atomic
def import_score_file(study: Study, *paths: Path, name: str = "") -> Imported:
    """One file, or several such as the shards of a run. `name` stands for the path of an upload."""
    by_inputs, parts, absent = _outputs_by_inputs(study), [], {}
    for path in paths:
        file = read_score_file(path, name or str(path))
        if file.items or not file.shard:  # there may be more shards than items
            parts.append(_import(study, file, name or str(path), by_inputs))
        if file.shard:
            absent[file.shard.run, file.shard.count] = _note_shard(study, file, file.shard)
    warnings = [warning for part in parts for warning in part.warnings]
    warnings += [f"{words} from the study so far." for words in absent.values() if words]
    return Imported(sum(part.added for part in parts), sum(part.known for part in parts), warnings)


def _note_shard(study: Study, file: ScoreFile, shard: Shard) -> str:
    """Shards may come one by one, so the study remembers them. Says which it lacks under these recipes."""
    ours = {
        f"{key} {language}": one.id for key, each in file.recipes.items() for language, one in each.items()
    }
    cache, key = SharedCache(study), fingerprint("imported shards", study.pk, shard.run, shard.count)
    with interruptible():
        cache.put(key, seen := {**(cache.get(key) or {}), str(shard.index): ours})
    return shard.absent([int(index) for index, theirs in seen.items() if ours | theirs == theirs | ours])


def _import(study: Study, file: ScoreFile, name: str, by_inputs: _ByInputs) -> Imported:
    """Outputs are matched by the hashes of their audio and text, so names may differ but inputs cannot."""
    metrics = {
        key: metric_named(key, facts.label, facts.unit, facts.lower_is_better)
        for key, facts in file.metrics.items()
    }
    outcomes: dict[tuple[str, str], dict[int, Outcome]] = defaultdict(dict)
    unmatched = []
    rows = Output.objects.filter(system__study=study, synthesis__isnull=False)
    timed = {row[0]: row[1:] for row in rows.values_list("pk", "system__name", "item__key", "take")}
    for scored in file.items:
        matches = by_inputs.get(frozenset(scored.hashes.items()), [])
        if not matches:
            unmatched.append(
                "/".join(filter(None, [scored.system, scored.test_set, scored.item, scored.take]))
            )
        place = scored.system, key_in_study(scored.test_set, scored.item), scored.take
        # Two outputs with the same audio have the same scores, but not the same times.
        own = [pk for pk in matches if timed.get(pk) == place] or matches
        for key, outcome in file.outcomes(scored).items():
            outputs = own if isinstance(metrics[key], TIMINGS) else matches
            outcomes[key, scored.language].update(dict.fromkeys(outputs, outcome))
    if not any(outcomes.values()):
        raise InputError(
            f"{name} has no scores for the audio, text and language of any output in '{study.name}'. "
            "Import the batch first, and score that same batch with the same language."
        )
    by_recipe = {}
    for (key, language), by_output in outcomes.items():
        if not _can_be_summed(metrics[key], list(by_output.values())):
            raise InputError(f"{name} lacks the details of its {key} scores. Write it again.")
        if by_output:
            by_recipe[store_recipe(metrics[key], language, file.recipes[key][language].recipe, study)] = (
                by_output
            )
    if not file.whole_audio:
        ask_to_reread(study)
    return store_imported(study, by_recipe, unmatched=unmatched)


def _can_be_summed(metric: Metric, outcomes: Sequence[Outcome]) -> bool:
    """What the report could not sum up must not get in."""
    if not (measurements := [outcome for outcome in outcomes if isinstance(outcome, Measurement)]):
        return True
    try:
        summary = metric.estimate(measurements)
    except (KeyError, TypeError):
        return False
    return not (isinstance(metric, CharacterErrorRate) and summary.pooled is None)


def _outputs_by_inputs(study: Study) -> _ByInputs:
    by_inputs = defaultdict(list)
    for output in Output.objects.filter(system__study=study).select_related("item").iterator():
        hashes = frozenset(input_hashes(sample_of(output)).items())
        for each in {hashes, frozenset(pair for pair in hashes if pair[0] not in OPTIONAL_HASHES)}:
            by_inputs[each].append(output.pk)
    return by_inputs


def store_imported(
    study: Study, outcomes: Mapping[Recipe, Mapping[int, Outcome]], *, unmatched: Iterable[str] = ()
) -> Imported:
    """Store outcomes by output id and put their recipes in force. A value replaces only a failure."""
    added = known = 0
    for recipe, by_output in outcomes.items():
        stored = Score.objects.filter(recipe=recipe, output__system__study=study)
        values = dict(stored.values_list("output", "value"))
        new = [
            score_row(pk, recipe, outcome)
            for pk, outcome in by_output.items()
            if pk not in values or (values[pk] is None and isinstance(outcome, Measurement))
        ]
        Score.objects.bulk_create(
            new,
            update_conflicts=True,
            update_fields=["value", "details", "error"],
            unique_fields=["output", "recipe"],
        )
        added, known = added + len(new), known + len(by_output) - len(new)
        StudyMetric.objects.update_or_create(
            study=study,
            metric=recipe.metric,
            language=recipe.language,
            defaults={
                "recipe": recipe,
                "imported": True,
                "problem": "",
                "replacement": None,
                "outdated": False,
            },
        )
    warnings = []
    if left_out := list(unmatched):
        examples = ", ".join(left_out[:_EXAMPLES]) + (", …" if len(left_out) > _EXAMPLES else "")
        warnings.append(
            f"Left out, because they match no output of the study ({len(left_out):,}): {examples}"
        )
    return Imported(added, known, warnings)
