"""Working out what a batch would add to a study. Nothing here writes."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from annotation import models
from annotation.imports.checking import Facts
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Batch, Checkpoint, Item, Problem, Severity, some_of
from autometrics.reading.batches.reading import missing_audio
from autometrics.text.languages import language_name
from autometrics.text.markup import has_markup

_Place = tuple[str, str]  # an output's item and take
_Hashes = dict[_Place, str]  # of each output's audio, followed by its text
_GRADED_DETAILS = ("language", "question", "reference", "facts", "tags")
_FAILED = "failed"  # in place of a hash
_DETAILS = ("language", "speaker", "prompt_text", "instruction", "question", "reference", "tags")


@dataclass
class SystemPlan:
    name: str
    version: int
    action: str
    """One of: new, new_version, extend, unchanged, conflict."""
    added: list[_Place]
    checkpoint: Checkpoint | None = None
    """Its run and step, unless the study already has them."""

    @property
    def label(self) -> str:
        return models.System(name=self.name, version=self.version).label


@dataclass
class ImportPlan:
    batch: Batch
    facts: Mapping[str, Facts]
    problems: list[Problem]
    new_version: bool
    new_items: list[Item] = field(default_factory=list)
    late_prompts: list[Item] = field(default_factory=list)
    """Items that the study holds without the prompt audio that this batch brings."""
    late_inputs: list[Item] = field(default_factory=list)
    """A benchmark's items that the study holds without their input audio."""
    late_speaker_prompts: list[Item] = field(default_factory=list)
    """Dialogues that the study holds. Each has only the speakers' prompts that the study lacks."""
    new_embeddings: list[Item] = field(default_factory=list)
    """Items that the study holds with no prompt embedding, or with one from another model."""
    systems: list[SystemPlan] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == Severity.ERROR]

    @property
    def items_to_store(self) -> list[Item]:
        return [*self.new_items, *self.late_prompts, *self.late_inputs, *self.late_speaker_prompts]

    @property
    def adds_something(self) -> bool:
        items = self.items_to_store or self.new_embeddings
        return bool(items or any(one.added or one.checkpoint for one in self.systems))

    def facts_of(self, path: Path | None) -> Facts | None:
        return None if path is None else self.facts.get(self.batch.name_of(path))

    def hash_of(self, path: Path | None) -> str | None:
        facts = self.facts_of(path)
        return facts.sha256 if facts else None

    def input_hash(self, item: Item) -> str | None:
        """A benchmark's input audio is its item's only turn."""
        return self.hash_of(item.turns[0].audio) if self.batch.suite and item.turns else None

    def outputs(self, system: str) -> dict[_Place, Path | None]:
        """With no path for a response that is only text, or for an output that failed."""
        places = [*((key, "") for key in self.batch.replies), *self.batch.failed(system)]
        return dict.fromkeys(places) | self.batch.outputs(system)

    def added(self, system: SystemPlan) -> dict[_Place, Path | None]:
        outputs = self.outputs(system.name)
        return {place: outputs[place] for place in system.added}

    def summary(self) -> dict[str, Any]:
        """The figures that the preview shows and `--json` prints."""
        items = list(self.batch.items.values())
        sizes = Counter(item.test_set for item in items)
        return {
            "table": self.batch.table,
            "read_as": self.batch.read_as,
            "suggested_pattern": self.batch.suggested_pattern,
            "items": len(items),
            "new_items": len(self.new_items),
            "texts_with_markup": sum(has_markup(item.text) for item in items),
            "new_outputs": sum(len(system.added) for system in self.systems),
            "new_checkpoints": [[one.name, one.version] for one in self.systems if one.checkpoint],
            "adds_something": self.adds_something,
            "languages": dict(Counter(item.language for item in items).most_common()),
            "sets": {name: sizes[name] for name in self.batch.sets if any(sizes)},
            "systems": [self._system_summary(system) for system in self.systems],
            "first_items": [
                {"id": item.id_in_set, "text": item.text or item.question, "turns": len(item.turns)}
                | ({"set": item.test_set} if any(sizes) else {})
                for item in items[:5]
            ],
        }

    def _system_summary(self, system: SystemPlan) -> dict[str, Any]:
        outputs = self.outputs(system.name)
        checkpoint = system.checkpoint or self.batch.checkpoints.get(system.name)
        paths, takes = outputs.values(), max(Counter(key for key, _ in outputs).values(), default=0)
        return {
            "name": system.name,
            "version": system.version,
            "action": system.action,
            "outputs": len(paths),
            "new_outputs": len(system.added),
            "seconds": round(sum(facts.seconds for facts in map(self.facts_of, paths) if facts), 1),
            **({"failed": len(failed)} if (failed := self.batch.failed(system.name)) else {}),
            **({"takes": takes} if system.name in self.batch.takes else {}),
            **(checkpoint._asdict() if checkpoint else {}),
        }


def check_kind(study: models.Study | None, suite: str) -> None:
    """A study holds either batches of speech or runs of one suite."""
    if study is None or study.suite == suite or not (study.suite or study.items.exists()):
        return
    if not suite:
        raise InputError(f"'{study}' holds a benchmark. Add a model to it with `earwitness bench import`.")
    holds = f"the {study.suite} suite" if study.suite else "batches of speech"
    raise InputError(f"'{study}' holds {holds}. Import the {suite} suite into a new study.")


def plan_import(
    study: models.Study | None, batch: Batch, facts: Mapping[str, Facts], *, new_version: bool
) -> ImportPlan:
    """Compare a checked batch with the study, or with an empty one if there is none yet."""
    check_kind(study, batch.suite)
    plan = ImportPlan(batch, facts, list(batch.problems), new_version)
    (_plan_benchmark_items if batch.suite else _plan_items)(plan, study)
    _plan_speaker_prompts(plan, study)
    versions: dict[str, dict[int, _Hashes]] = defaultdict(dict)
    labels = labels_of(study)
    for system in labels.values():
        versions[system.name][system.version] = {}
    outputs = models.Output.objects.filter(system__study=study, system__name__in=batch.systems)
    for name, version, key, take, sha256, text in outputs.values_list(
        "system__name", "system__version", "item__key", "take", "audio_id", "text"
    ).iterator():
        versions[name].setdefault(version, {})[key, take] = (
            f"{sha256 or ''}:{text}" if sha256 or batch.suite else _FAILED
        )
    sets = {key: item.test_set for key, item in batch.items.items()}
    held_sets = dict(models.Item.objects.filter(study=study).order_by("pk").values_list("key", "test_set"))
    for name in batch.systems:
        one = _plan_system(plan, name, versions[name], labels, held_sets | sets)
        one.checkpoint = _new_checkpoint(plan, one, labels.values())
        plan.systems.append(one)
        held = versions[name].get(one.version, {})
        present = batch.outputs(name) if one.action == "conflict" else {*one.added, *held}
        if not batch.suite:
            plan.problems += missing_audio(name, sets or held_sets, present)
        elif absent := [
            key for key in held_sets | sets if key not in batch.replies and (key, "") not in held
        ]:
            message = f"has no response to {some_of(absent)}. Each counts as missing."
            plan.problems.append(Problem(Severity.WARNING, name, None, message))
        if failed := list(dict.fromkeys(key for key, _ in batch.failed(name))):
            message = (
                f"failed on {some_of(failed)}. Run `earwitness synth` and this import again to mend that."
            )
            plan.problems.append(Problem(Severity.WARNING, name, None, message))
    if batch.suite and plan.new_items and labels:
        message = f"The data adds items ({len(plan.new_items):,}), which count as missing for other models."
        plan.problems.append(Problem(Severity.WARNING, "", None, message))
    elif study is not None and not batch.suite:
        _note_copies_in_study(plan, study)
        _note_other_languages(plan, study)
    plan.problems.sort(key=lambda problem: (problem.severity, problem.file, problem.line or 0))
    return plan


def _plan_items(plan: ImportPlan, study: models.Study | None) -> None:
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
        _note_difference(plan, detail, keys)
    plan.new_items = list(unseen.values())


def _plan_benchmark_items(plan: ImportPlan, study: models.Study | None) -> None:
    """Any difference is an error, since it could change a grade."""
    unseen, changed = dict(plan.batch.items), defaultdict(list)
    for held in models.Item.objects.filter(study=study).iterator() if unseen else ():
        if item := unseen.pop(held.key, None):
            details = [name for name in _GRADED_DETAILS if getattr(item, name) != getattr(held, name)]
            if (sha256 := plan.input_hash(item)) and not held.input_audio_id:
                plan.late_inputs.append(item)
            elif sha256 and sha256 != held.input_audio_id:
                details.append("input audio")
            for detail in details:
                changed["choices, labels or other details" if detail == "facts" else detail].append(item.key)
    for detail, keys in changed.items():
        message = (
            f"differs from the study in the {detail} of {some_of(keys)}. Items never change: "
            "import this data into a new study, or give the responses alone."
        )
        plan.problems.append(Problem(Severity.ERROR, plan.batch.table, None, message))
    plan.new_items = list(unseen.values())


def _plan_speaker_prompts(plan: ImportPlan, study: models.Study | None) -> None:
    prompts = models.SpeakerPrompt.objects.filter(item__study=study)
    held = {(key, n): sha256 for key, n, sha256 in prompts.values_list("item__key", "speaker", "audio_id")}
    new, changed = {item.key for item in plan.new_items}, []
    for key, item in plan.batch.items.items():
        late = tuple(one for one in item.speaker_prompts if (key, one.speaker) not in held)
        if late and key not in new:
            plan.late_speaker_prompts.append(replace(item, speaker_prompts=late))
        if any(held.get((key, n)) not in (None, plan.hash_of(audio)) for n, _, audio in item.speaker_prompts):
            changed.append(key)
    if changed:
        _note_difference(plan, "speakers' prompts", changed)


def _note_difference(plan: ImportPlan, detail: str, keys: list[str]) -> None:
    message = (
        f"differs from the study in the {detail} of {some_of(keys)}. The study's items stay as they are."
    )
    plan.problems.append(Problem(Severity.WARNING, plan.batch.table, None, message))


def _brings_new_embedding(item: Item, held: models.Item) -> bool:
    # One from another model belongs to another recipe, so taking it changes no stored score's meaning.
    new, old = item.prompt_embedding, held.prompt_embedding
    return new is not None and (old is None or new["revision"] != old["revision"])


def _changed_details(
    plan: ImportPlan, item: Item, held: models.Item, held_turns: list[tuple[str, str, str | None]]
) -> list[str]:
    pairs = {name.replace("_", " "): (getattr(item, name), getattr(held, name)) for name in _DETAILS}
    pairs["tags"] = (_own_tags(item.tags), _own_tags(held.tags))
    pairs["prompt audio"] = (held.prompt_audio_id and plan.hash_of(item.prompt_audio), held.prompt_audio_id)
    if not _brings_new_embedding(item, held):
        pairs["prompt embedding"] = (item.prompt_embedding, held.prompt_embedding)
    turns = [(turn.speaker, turn.text, plan.hash_of(turn.audio)) for turn in item.turns]
    pairs["earlier turns"] = (turns, held_turns)
    return [detail for detail, (new, old) in pairs.items() if new and new != old]


def _own_tags(tags: list[str]) -> list[str]:
    """Without those of columns that are compared for themselves, which older studies hold as tags."""
    return [tag for tag in tags if not tag.startswith(("set=", "instruct", "base_path=", "prompt_"))]


def _plan_system(
    plan: ImportPlan,
    name: str,
    versions: Mapping[int, _Hashes],
    labels: Mapping[str, models.System],
    sets: Mapping[str, str],
) -> SystemPlan:
    paths, replies = plan.outputs(name), plan.batch.replies
    if not versions:
        if clash := _name_clash(name, labels):
            plan.problems.append(Problem(Severity.ERROR, name, None, clash))
        return SystemPlan(name, 1, "new", list(paths))
    hashes = {
        (key, take): f"{plan.hash_of(path) or ''}:{replies.get(key, '')}"
        for (key, take), path in paths.items()
        if (plan.hash_of(path) if path else plan.batch.suite)
    }
    shared, clashes = {}, {}
    for version, held in versions.items():
        shared[version], clashes[version] = _overlap(
            hashes, {place: each for place, each in held.items() if each != _FAILED}
        )
    latest = max(versions)
    # Audio that agrees with a version belongs to it, however old: that is why a repeat adds nothing.
    agreeing = [version for version in versions if shared[version] and not clashes[version]]
    if plan.batch.suite and plan.new_version:  # two models' texts can agree by chance
        agreeing = [version for version in agreeing if len(shared[version]) == len(hashes)]
    # A new version may come one test set at a time.
    is_awaited = any(clashes.values()) and {sets.get(key) for key, _ in hashes}.isdisjoint(
        sets.get(key) for key, _ in versions[latest]
    )
    if not agreeing and plan.new_version and not is_awaited:
        version = _next_version(name, latest, {*labels, *plan.batch.systems})
        return SystemPlan(name, version, "new_version", list(paths))
    version = max(agreeing, key=lambda version: (len(shared[version]), version), default=latest)
    if clashes[version]:
        others = "responses to" if plan.batch.suite else "audio for"
        message = (
            f"is already in the study, with other {others} {some_of(clashes[version])}. "
            "Import it as a new version (--new-version), or under another name."
        )
        plan.problems.append(Problem(Severity.ERROR, name, None, message))
        return SystemPlan(name, version, "conflict", [])
    # Audio takes the place of a failure, and a failure takes the place of nothing.
    taken = {place for place, each in versions[version].items() if each != _FAILED or not paths.get(place)}
    added = [place for place in paths if place not in shared[version] and place not in taken]
    return SystemPlan(name, version, "extend" if added else "unchanged", added)


def _overlap(new: _Hashes, held: _Hashes) -> tuple[set[_Place], list[str]]:
    """The new outputs that are already held, and the items for which other audio is.

    An output with no take's name is the take that has its audio. If none has, it may be another model's.
    """
    shared = {output for output, sha256 in new.items() if held.get(output) == sha256}
    clashes = {output[0] for output in new.keys() & held.keys() - shared}
    named: dict[str, set[str]] = defaultdict(set)
    for (key, take), sha256 in held.items():
        if take:
            named[key].add(sha256)
    unsure: set[_Place] = set()
    for (key, take), sha256 in new.items():
        if others := {held.get((key, ""), "")} - {""} if take else named.get(key):
            (shared if sha256 in others else unsure).add((key, take))
    clashes |= {key for key, _ in unsure} - {key for key, _ in shared}
    return shared, sorted(clashes, key=natural_order)


def _new_checkpoint(plan: ImportPlan, system: SystemPlan, held: Iterable[models.System]) -> Checkpoint | None:
    stated = plan.batch.checkpoints.get(system.name)
    versions = [one for one in held if one.name == system.name]
    same = (one for one in versions if one.version == system.version)
    known = next((Checkpoint(one.run, one.step) for one in same if one.step is not None), None)
    if stated and known and stated != known:
        message = (
            f"is in the study as step {known.step} of the run '{known.run}'. Give this one another name."
        )
        plan.problems.append(Problem(Severity.ERROR, system.name, None, message))
    if system.action == "new_version" and not stated:  # it takes the place of the one before on the curve
        return next((Checkpoint(one.run, one.step) for one in versions[::-1] if one.step is not None), None)
    return None if known else stated


def _note_copies_in_study(plan: ImportPlan, study: models.Study) -> None:
    owners = {plan.hash_of(path): one.name for one in plan.systems for path in plan.added(one).values()}
    held = models.Output.objects.filter(system__study=study, audio__isnull=False)
    copies: dict[tuple[str, str], set[str]] = defaultdict(set)
    for sha256, name, key in held.values_list("audio_id", "system__name", "item__key").iterator():
        if sha256 in owners and name not in plan.batch.systems:
            copies[owners[sha256], name].add(key)
    for (owner, name), keys in copies.items():
        message = f"duplicates the audio of the study's system '{name}' for {some_of(sorted(keys))}."
        plan.problems.append(Problem(Severity.WARNING, owner, None, message))


def _note_other_languages(plan: ImportPlan, study: models.Study) -> None:
    """A named test set has a language of its own."""
    unnamed = [item for item in plan.new_items if not item.test_set]
    for code in sorted({item.language for item in unnamed} - {study.language, "und"}):
        keys = [item.key for item in unnamed if item.language == code]
        message = (
            f"has items in {language_name(code)} ({some_of(keys)}), but the study is in "
            f"{language_name(study.language)}. If that is wrong, state the batch's language."
        )
        plan.problems.append(Problem(Severity.WARNING, plan.batch.table, None, message))


def labels_of(study: models.Study | None) -> dict[str, models.System]:
    """Reports, exports and the API tell systems apart by their labels, so no two may share one."""
    return {system.label: system for system in models.System.objects.filter(study=study)}


def _name_clash(name: str, labels: Mapping[str, models.System]) -> str:
    """Why a new system cannot have this name, in words that follow the name; or else nothing."""
    if not (taken := labels.get(name)):
        return ""
    return (
        f"is the label of version {taken.version} of '{taken.name}'. "
        f"To add to that system, import it as '{taken.name}'; otherwise give it another name."
    )


def _next_version(name: str, latest: int, taken: Container[str]) -> int:
    """Passes over a number whose label is another system's name."""
    return next(
        n for n in itertools.count(latest + 1) if models.System(name=name, version=n).label not in taken
    )
