"""Working out what a batch would add to a study. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annotation import models
from annotation.batches.checking import Facts
from annotation.studies.labels import labels_of, name_clash, next_version
from autometrics.languages import language_name
from autometrics.manifests import Batch, Item, Problem, Severity, some_of
from autometrics.manifests.reading import missing_audio

__all__ = ["Plan", "SystemPlan", "plan_import"]

_Hashes = dict[str, str]
_DETAILS = ("language", "speaker", "prompt_text", "question", "reference", "tags")


@dataclass
class SystemPlan:
    name: str
    version: int
    action: str
    """One of: new, new_version, extend, unchanged, conflict."""
    new_outputs: dict[str, Path]


@dataclass
class Plan:
    batch: Batch
    facts: Mapping[str, Facts]
    problems: list[Problem]
    new_items: list[Item] = field(default_factory=list)
    late_prompts: list[Item] = field(default_factory=list)
    """Items that the study holds without the prompt audio that this batch brings."""
    new_embeddings: list[Item] = field(default_factory=list)
    """Items that the study holds with no prompt embedding, or with one from another model."""
    systems: list[SystemPlan] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == Severity.ERROR]

    @property
    def adds_something(self) -> bool:
        items = self.new_items or self.late_prompts or self.new_embeddings
        return bool(items or any(one.new_outputs for one in self.systems))

    def facts_of(self, path: Path | None) -> Facts | None:
        return None if path is None else self.facts.get(self.batch.name_of(path))

    def hash_of(self, path: Path | None) -> str | None:
        facts = self.facts_of(path)
        return facts.sha256 if facts else None

    def summary(self) -> dict[str, Any]:
        """The figures that the preview shows and `--json` prints."""
        items = list(self.batch.items.values())
        return {
            "table": self.batch.table,
            "read_as": self.batch.read_as,
            "suggested_pattern": self.batch.suggested_pattern,
            "items": len(items),
            "new_items": len(self.new_items),
            "new_outputs": sum(len(system.new_outputs) for system in self.systems),
            "adds_something": self.adds_something,
            "languages": dict(Counter(item.language for item in items).most_common()),
            "systems": [self._system_summary(system) for system in self.systems],
            "first_items": [
                {"id": item.key, "text": item.text or item.question, "turns": len(item.turns)}
                for item in items[:5]
            ],
        }

    def _system_summary(self, system: SystemPlan) -> dict[str, Any]:
        paths = self.batch.systems[system.name].values()
        return {
            "name": system.name,
            "version": system.version,
            "action": system.action,
            "outputs": len(paths),
            "new_outputs": len(system.new_outputs),
            "seconds": round(sum(facts.seconds for facts in map(self.facts_of, paths) if facts), 1),
        }


def plan_import(
    study: models.Study | None, batch: Batch, facts: Mapping[str, Facts], *, new_version: bool
) -> Plan:
    """Compare a checked batch with the study, or with an empty one if there is none yet."""
    plan = Plan(batch, facts, list(batch.problems))
    _plan_items(plan, study)
    versions: dict[str, dict[int, _Hashes]] = defaultdict(dict)
    labels = labels_of(study)
    for system in labels.values():
        versions[system.name][system.version] = {}
    outputs = models.Output.objects.filter(system__study=study, system__name__in=batch.systems)
    for name, version, key, sha256 in outputs.values_list(
        "system__name", "system__version", "item__key", "audio_id"
    ).iterator():
        versions[name].setdefault(version, {})[key] = sha256 or ""
    plan.systems = [_plan_system(plan, name, versions[name], labels, new_version) for name in batch.systems]
    expected = list(
        batch.items or models.Item.objects.filter(study=study).order_by("pk").values_list("key", flat=True)
    )
    for one in plan.systems:
        present = {*batch.systems[one.name], *versions[one.name].get(one.version, ())}
        plan.problems += missing_audio(one.name, expected, present)
    if study is not None:
        _note_copies_in_study(plan, study)
        _note_other_languages(plan, study)
    plan.problems.sort(key=lambda problem: (problem.severity, problem.file, problem.line or 0))
    return plan


def _plan_items(plan: Plan, study: models.Study | None) -> None:
    table, unseen = plan.batch.table, dict(plan.batch.items)
    turns: dict[str, list[tuple[str, str, str | None]]] = defaultdict(list)
    held_turns = models.Turn.objects.filter(item__study=study)
    for key, speaker, text, sha256 in held_turns.values_list("item__key", "speaker", "text", "audio_id"):
        turns[key].append((speaker, text, sha256))
    changed: dict[str, list[str]] = defaultdict(list)
    for held in models.Item.objects.filter(study=study).iterator():
        item = unseen.pop(held.key, None)
        if item is None:
            continue
        if item.text != held.text:
            message = f"'{item.key}' is in the study with other text: “{held.text[:200]}”. Give it a new id."
            plan.problems.append(Problem(Severity.ERROR, item.table or table, item.line, message))
        for detail in _changed_details(plan, item, held, turns[held.key]):
            changed[detail].append(item.key)
        if item.prompt_audio and held.prompt_audio_id is None:
            plan.late_prompts.append(item)
        if _brings_new_embedding(item, held):
            plan.new_embeddings.append(item)
    for detail, keys in changed.items():
        message = (
            f"differs from the study in the {detail} of {some_of(keys)}. The study's items stay as they are."
        )
        plan.problems.append(Problem(Severity.WARNING, table, None, message))
    plan.new_items = list(unseen.values())


def _brings_new_embedding(item: Item, held: models.Item) -> bool:
    # One from another model belongs to another recipe, so taking it changes no stored score's meaning.
    new, old = item.prompt_embedding, held.prompt_embedding
    return new is not None and (old is None or new["revision"] != old["revision"])


def _changed_details(
    plan: Plan, item: Item, held: models.Item, held_turns: list[tuple[str, str, str | None]]
) -> list[str]:
    pairs = {name.replace("_", " "): (getattr(item, name), getattr(held, name)) for name in _DETAILS}
    pairs["prompt audio"] = (held.prompt_audio_id and plan.hash_of(item.prompt_audio), held.prompt_audio_id)
    if not _brings_new_embedding(item, held):
        pairs["prompt embedding"] = (item.prompt_embedding, held.prompt_embedding)
    turns = [(turn.speaker, turn.text, plan.hash_of(turn.audio)) for turn in item.turns]
    pairs["earlier turns"] = (turns, held_turns)
    return [detail for detail, (new, old) in pairs.items() if new and new != old]


def _plan_system(
    plan: Plan,
    name: str,
    versions: Mapping[int, _Hashes],
    labels: Mapping[str, models.System],
    new_version: bool,
) -> SystemPlan:
    paths = plan.batch.systems[name]
    if not versions:
        if clash := name_clash(name, labels):
            plan.problems.append(Problem(Severity.ERROR, name, None, clash))
        return SystemPlan(name, 1, "new", paths)
    hashes = {key: sha256 for key, path in paths.items() if (sha256 := plan.hash_of(path))}
    shared = {version: held.keys() & hashes.keys() for version, held in versions.items()}
    clashes = {
        version: sorted(key for key in keys if versions[version][key] != hashes[key])
        for version, keys in shared.items()
    }
    latest = max(versions)
    # Audio that agrees with a version belongs to it, however old: that is why a repeat adds nothing.
    agreeing = [version for version in versions if shared[version] and not clashes[version]]
    if not agreeing and new_version:
        return SystemPlan(
            name, next_version(name, latest, {*labels, *plan.batch.systems}), "new_version", paths
        )
    version = max(agreeing, key=lambda version: (len(shared[version]), version), default=latest)
    if clashes[version]:
        message = (
            f"is already in the study, with other audio for {some_of(clashes[version])}. "
            "Import it as a new version (--new-version), or under another name."
        )
        plan.problems.append(Problem(Severity.ERROR, name, None, message))
        return SystemPlan(name, version, "conflict", {})
    added = {key: path for key, path in paths.items() if key not in versions[version]}
    return SystemPlan(name, version, "extend" if added else "unchanged", added)


def _note_copies_in_study(plan: Plan, study: models.Study) -> None:
    owners = {plan.hash_of(path): one.name for one in plan.systems for path in one.new_outputs.values()}
    held = models.Output.objects.filter(system__study=study, audio__isnull=False)
    copies: dict[tuple[str, str], set[str]] = defaultdict(set)
    for sha256, name, key in held.values_list("audio_id", "system__name", "item__key").iterator():
        if sha256 in owners and name not in plan.batch.systems:
            copies[owners[sha256], name].add(key)
    for (owner, name), keys in copies.items():
        message = f"duplicates the audio of the study's system '{name}' for {some_of(sorted(keys))}."
        plan.problems.append(Problem(Severity.WARNING, owner, None, message))


def _note_other_languages(plan: Plan, study: models.Study) -> None:
    for code in sorted({item.language for item in plan.new_items} - {study.language, "und"}):
        keys = [item.key for item in plan.new_items if item.language == code]
        message = (
            f"has items in {language_name(code)} ({some_of(keys)}), but the study is in "
            f"{language_name(study.language)}. If that is wrong, state the batch's language."
        )
        plan.problems.append(Problem(Severity.WARNING, plan.batch.table, None, message))
