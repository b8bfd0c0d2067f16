"""Filling a study in from the file that `earwitness score --out` writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from annotation.models import Output, Recipe, Score, Study
from annotation.scoring.rereading import ask_to_reread
from annotation.scoring.stored import metric_named, sample_of, score_row, store_recipe
from annotation.scoring.worker_cache import SharedCache, interruptible
from autometrics.errors import InputError
from autometrics.metrics.base import Metric, facts_of
from autometrics.metrics.error_rates import CharacterErrorRate
from autometrics.reading.batches.contents import some_of
from autometrics.reading.layouts.sets import key_in_study
from autometrics.recipes import fingerprint
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.score_file import OPTIONAL_HASHES, ScoreFile, Shard, input_hashes, read_score_file

Scores = list[tuple[Recipe, dict[int, Outcome]]]
"""Under each recipe, the outcomes by output id."""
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


def import_score_file(study: Study, *paths: Path, name: str = "") -> Imported:
    """One file, or several such as the shards of a run. `name` stands for the path of an upload."""
    by_inputs, files = _outputs_by_inputs(study), []
    scores: Scores = []
    unmatched: list[str] = []
    for path in paths:
        files.append(file := read_score_file(path, name or str(path)))
        if file.items or not file.shard:  # there may be more shards than items
            scores += _scores_in(file, name or str(path), study, by_inputs, unmatched)
    with transaction.atomic():
        imported = store_imported(study, scores, unmatched)
        shards = [(file, file.shard) for file in files if file.shard]
        absent = {(shard.run, shard.count): _note_shard(study, file, shard) for file, shard in shards}
        imported.warnings.extend(f"{words} from the study so far." for words in absent.values() if words)
        if imported.added and not all(file.whole_audio for file in files):
            ask_to_reread(study)
    return imported


def _note_shard(study: Study, file: ScoreFile, shard: Shard) -> str:
    """Shards may come one by one, so the study remembers them. Says which it lacks under these recipes."""
    ours = {
        f"{key} {language}": one.id for key, each in file.recipes.items() for language, one in each.items()
    }
    cache, key = SharedCache(study), fingerprint("imported shards", study.pk, shard.run, shard.count)
    with interruptible():
        cache.put(key, seen := {**(cache.get(key) or {}), str(shard.index): ours})
    return shard.absent([int(index) for index, theirs in seen.items() if ours | theirs == theirs | ours])


def _scores_in(
    file: ScoreFile, name: str, study: Study, by_inputs: _ByInputs, unmatched: list[str]
) -> Scores:
    """Outputs are matched by the hashes of their audio and text. The rest are added to `unmatched`."""
    metrics = {key: metric_named(key, **facts_of(facts)) for key, facts in file.metrics.items()}
    outcomes: dict[tuple[str, str], dict[int, Outcome]] = defaultdict(dict)
    rows = Output.objects.filter(system__study=study, synthesis__isnull=False)
    timed = {row[0]: row[1:] for row in rows.values_list("pk", "system__name", "item__key", "take")}
    for scored in file.items:
        matches = by_inputs.get(frozenset(scored.hashes.items()), [])
        if not matches:
            names = scored.system, scored.test_set, scored.item, scored.take
            unmatched.append("/".join(filter(None, names)))
        place = scored.system, key_in_study(scored.test_set, scored.item), scored.take
        # Two outputs with the same audio have the same scores, but not the same times.
        own = [pk for pk in matches if timed.get(pk) == place] or matches
        for key, outcome in file.outcomes(scored).items():
            outputs = own if metrics[key].only_timed else matches
            outcomes[key, scored.language].update(dict.fromkeys(outputs, outcome))
    if not any(outcomes.values()):
        raise InputError(
            f"{name} has no scores for the audio, text and language of any output in '{study.name}'. "
            "Import the batch first, and score that same batch with the same language."
        )
    scores: Scores = []
    for (key, language), by_output in outcomes.items():
        if not _can_be_summed(metrics[key], list(by_output.values())):
            raise InputError(f"{name} lacks the details of its {key} scores. Write it again.")
        if by_output:
            recipe = store_recipe(metrics[key], language, file.recipes[key][language].recipe, study)
            scores.append((recipe, by_output))
    return scores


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


@transaction.atomic
def store_imported(study: Study, scores: Scores, unmatched: list[str]) -> Imported:
    """Store them and put their recipes in force. Read and match them first: raters wait for this."""
    added = known = 0
    # An import may have been undone since they were matched. Under this lock, no other can be.
    list(Study.objects.select_for_update(no_key=True).filter(pk=study.pk))
    present = set(Output.objects.filter(system__study=study).values_list("pk", flat=True))
    for recipe, by_output in scores:
        values = dict(recipe.scores.filter(output__system__study=study).values_list("output", "value"))
        # A value replaces only a failure.
        new = [
            score_row(pk, recipe, outcome)
            for pk, outcome in by_output.items()
            if pk in present
            and (pk not in values or (values[pk] is None and isinstance(outcome, Measurement)))
        ]
        Score.objects.bulk_create(
            new,
            update_conflicts=True,
            update_fields=["value", "details", "error"],
            unique_fields=["output", "recipe"],
        )
        added, known = added + len(new), known + len(present & by_output.keys()) - len(new)
        in_force = {"recipe": recipe, "imported": True, "problem": "", "replacement": None, "outdated": False}
        study.metrics.update_or_create(metric=recipe.metric, language=recipe.language, defaults=in_force)
    left_out = f"Left out, because they match no output of the study ({len(unmatched):,})"
    return Imported(added, known, [f"{left_out}: {some_of(unmatched)}"] if unmatched else [])
