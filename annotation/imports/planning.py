"""Working out what a batch would add to a study. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from annotation import models
from annotation.imports.checking import Facts
from annotation.quick_sql import Row
from autometrics.errors import InputError
from autometrics.ordering import group_values, natural_order
from autometrics.reading.batches.contents import (
    Batch,
    Checked,
    Checkpoint,
    Item,
    Place,
    SpeakerPrompt,
    some_of,
)
from autometrics.reading.batches.reading import missing_audio
from autometrics.text.languages import language_name
from autometrics.text.markup import has_markup

Outputs = dict[Place, Path | None]
"""A response that is only text has no path, and nor has an output that failed."""
Action = Literal["new", "new_version", "extend", "unchanged", "conflict"]
_Hashes = dict[Place, str]  # of each output's audio, followed by its text
_Turn = tuple[str, str, str | None]  # its speaker, text and audio's hash
_GRADED_DETAILS = ("language", "question", "reference", "facts", "tags")
_FAILED = "failed"  # in place of a hash
_DETAILS = ("language", "speaker", "prompt_text", "instruction", "question", "reference", "tags")


class SystemSummary(TypedDict):
    name: str
    version: int
    action: Action
    outputs: int
    new_outputs: int
    seconds: float
    failed: NotRequired[int]
    takes: NotRequired[int]
    run: NotRequired[str]
    step: NotRequired[int]


class Summary(TypedDict):
    """What the preview shows, `--json` prints and the batch's row keeps."""

    table: str
    read_as: list[str]
    suggested_pattern: str
    items: int
    new_items: int
    texts_with_markup: int
    new_outputs: int
    new_checkpoints: list[tuple[str, int]]
    adds_something: bool
    languages: dict[str, int]
    sets: dict[str, int]
    systems: list[SystemSummary]
    first_items: list[dict[str, object]]


@dataclass
class SystemPlan:
    name: str
    outputs: Outputs
    version: int
    action: Action
    added: Outputs
    checkpoint: Checkpoint | None = None
    """Its run and step, unless the study already has them."""

    @property
    def label(self) -> str:
        return models.System(name=self.name, version=self.version).label


@dataclass
class ImportPlan(Checked):
    batch: Batch
    facts: Mapping[str, Facts]
    new_version: bool
    new_items: list[Item] = field(default_factory=list)
    completions: dict[str, Row] = field(default_factory=dict)
    """By the key of an item that the study holds: the prompt, embedding or input audio that it gains."""
    speaker_prompts: list[tuple[str, SpeakerPrompt[Path]]] = field(default_factory=list)
    """Those that the study lacks, each with its item's key."""
    systems: list[SystemPlan] = field(default_factory=list)
    audio: dict[str, Path] = field(default_factory=dict)
    """The files to store, by their hashes."""

    @property
    def adds_something(self) -> bool:
        items = self.new_items or self.completions or self.speaker_prompts
        return bool(items or any(one.added or one.checkpoint for one in self.systems))

    def add_audio(self, *paths: Path | None) -> None:
        self.audio |= {sha256: path for path in paths if path and (sha256 := self.hash_of(path))}

    def facts_of(self, path: Path | None) -> Facts | None:
        return None if path is None else self.facts.get(self.batch.name_of(path))

    def hash_of(self, path: Path | None) -> str | None:
        facts = self.facts_of(path)
        return facts.sha256 if facts else None

    def input_of(self, item: Item) -> Path | None:
        """A benchmark's input audio is its item's only turn."""
        return item.turns[0].audio if self.batch.suite and item.turns else None

    def summary(self) -> Summary:
        items = list(self.batch.items.values())
        sizes = Counter(item.test_set for item in items)
        return Summary(
            table=self.batch.table,
            read_as=self.batch.read_as,
            suggested_pattern=self.batch.suggested_pattern,
            items=len(items),
            new_items=len(self.new_items),
            texts_with_markup=sum(has_markup(item.text) for item in items),
            new_outputs=sum(len(system.added) for system in self.systems),
            new_checkpoints=[(one.name, one.version) for one in self.systems if one.checkpoint],
            adds_something=self.adds_something,
            languages=dict(Counter(item.language for item in items).most_common()),
            sets={name: sizes[name] for name in self.batch.sets if any(sizes)},
            systems=[self._system_summary(system) for system in self.systems],
            first_items=[
                {"id": item.id_in_set, "text": item.text or item.question, "turns": len(item.turns)}
                | ({"set": item.test_set} if any(sizes) else {})
                for item in items[:5]
            ],
        )

    def _system_summary(self, system: SystemPlan) -> SystemSummary:
        checked = filter(None, map(self.facts_of, system.outputs.values()))
        summary = SystemSummary(
            name=system.name,
            version=system.version,
            action=system.action,
            outputs=len(system.outputs),
            new_outputs=len(system.added),
            seconds=round(sum(facts.seconds for facts in checked), 1),
        )
        if failed := self.batch.failed(system.name):
            summary["failed"] = len(failed)
        if any(take for _, take in self.batch.systems[system.name]):
            summary["takes"] = max(Counter(key for key, _ in system.outputs).values(), default=0)
        if checkpoint := system.checkpoint or self.batch.checkpoints.get(system.name):
            summary["run"], summary["step"] = checkpoint
        return summary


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
    plan = ImportPlan(batch, facts, new_version, problems=list(batch.problems))
    _plan_items(plan, study)
    _plan_systems(plan, study)
    if batch.suite and plan.new_items and study and study.systems.exists():
        message = f"The data adds items ({len(plan.new_items):,}), which count as missing for other models."
        plan.add_warning("", message)
    elif study and not batch.suite:
        _note_copies_in_study(plan, study)
        _note_other_languages(plan, study)
    plan.problems.sort(key=lambda problem: (problem.severity, problem.file, problem.line or 0))
    return plan


def _plan_items(plan: ImportPlan, study: models.Study | None) -> None:
    batch, unseen = plan.batch, dict(plan.batch.items)
    held_turns = models.Turn.objects.filter(item__study=study, item__study__suite="")
    rows = held_turns.values_list("item__key", "speaker", "text", "audio_id")
    turns = group_values((row[0], row[1:]) for row in rows)
    changed: dict[str, list[str]] = defaultdict(list)
    for held in models.Item.objects.filter(study=study).iterator() if unseen else ():
        if not (item := unseen.pop(held.key, None)):
            continue
        if not batch.suite and item.text != held.text:
            message = f"'{item.key}' is in the study with other text: “{held.text[:200]}”. Give it a new id."
            plan.add_error(item.table or batch.table, message, item.line)
        _complete(plan, item, held)
        if batch.suite:
            details = _graded_changes(plan, item, held)
        else:
            details = _changes(plan, item, held, turns[held.key])
        for detail in details:
            changed[detail].append(item.key)
    plan.new_items = list(unseen.values())
    plan.add_audio(*(path for item in plan.new_items for path in item.input_audio))
    if others := _plan_speaker_prompts(plan, study):
        changed["speakers' prompts"] = others
    for detail, keys in changed.items():
        differs = f"differs from the study in the {detail} of {some_of(keys)}."
        if batch.suite:  # it could change a grade
            cure = "Items never change: import this data into a new study, or give the responses alone."
            plan.add_error(batch.table, f"{differs} {cure}")
        else:
            plan.add_warning(batch.table, f"{differs} The study's items stay as they are.")


def _complete(plan: ImportPlan, item: Item, held: models.Item) -> None:
    """Give an item of the study what it lacks."""
    for name, path in ("prompt_audio_id", item.prompt_audio), ("input_audio_id", plan.input_of(item)):
        if not getattr(held, name) and (sha256 := plan.hash_of(path)):
            plan.completions.setdefault(item.key, {})[name] = sha256
            plan.add_audio(path)
    # One from another model belongs to another recipe, so taking it changes no stored score's meaning.
    new, old = item.prompt_embedding, held.prompt_embedding
    if new is not None and (old is None or new["revision"] != old["revision"]):
        plan.completions.setdefault(item.key, {})["prompt_embedding"] = new


def _plan_speaker_prompts(plan: ImportPlan, study: models.Study | None) -> list[str]:
    """Gives the items for which the study has other prompts."""
    prompts = models.SpeakerPrompt.objects.filter(item__study=study)
    held = {(key, n): sha256 for key, n, sha256 in prompts.values_list("item__key", "speaker", "audio_id")}
    changed = []
    for key, item in plan.batch.items.items():
        for prompt in item.speaker_prompts:
            if (key, prompt.speaker) not in held:
                plan.speaker_prompts.append((key, prompt))
                plan.add_audio(prompt.audio)
            elif held[key, prompt.speaker] != plan.hash_of(prompt.audio):
                changed.append(key)
    return list(dict.fromkeys(changed))


def _graded_changes(plan: ImportPlan, item: Item, held: models.Item) -> list[str]:
    details = [name for name in _GRADED_DETAILS if getattr(item, name) != getattr(held, name)]
    if held.input_audio_id and plan.hash_of(plan.input_of(item)) not in (None, held.input_audio_id):
        details.append("input audio")
    return ["choices, labels or other details" if detail == "facts" else detail for detail in details]


def _changes(plan: ImportPlan, item: Item, held: models.Item, held_turns: Sequence[_Turn]) -> list[str]:
    pairs = {name.replace("_", " "): (getattr(item, name), getattr(held, name)) for name in _DETAILS}
    pairs["tags"] = (_own_tags(item.tags), _own_tags(held.tags))
    pairs["prompt audio"] = (held.prompt_audio_id and plan.hash_of(item.prompt_audio), held.prompt_audio_id)
    if "prompt_embedding" not in plan.completions.get(item.key, ()):
        pairs["prompt embedding"] = (item.prompt_embedding, held.prompt_embedding)
    turns = [(turn.speaker, turn.text, plan.hash_of(turn.audio)) for turn in item.turns]
    pairs["earlier turns"] = (turns, held_turns)
    return [detail for detail, (new, old) in pairs.items() if new and new != old]


def _own_tags(tags: list[str]) -> list[str]:
    """Without those of columns that are compared for themselves, which older studies hold as tags."""
    return [tag for tag in tags if not tag.startswith(("set=", "instruct", "base_path=", "prompt_"))]


def _plan_systems(plan: ImportPlan, study: models.Study | None) -> None:
    batch, labels = plan.batch, labels_of(study)
    versions: dict[str, dict[int, _Hashes]] = defaultdict(dict)
    for system in labels.values():
        versions[system.name][system.version] = {}
    outputs = models.Output.objects.filter(system__study=study, system__name__in=batch.systems)
    rows = outputs.values_list("system__name", "system__version", "item__key", "take", "audio_id", "text")
    for name, version, key, take, sha256, text in rows.iterator():
        content = f"{sha256 or ''}:{text}" if sha256 or batch.suite else _FAILED
        versions[name].setdefault(version, {})[key, take] = content
    sets = {key: item.test_set for key, item in batch.items.items()}
    held_sets = dict(models.Item.objects.filter(study=study).order_by("pk").values_list("key", "test_set"))
    all_sets = held_sets | sets
    for name in batch.systems:
        one = _plan_system(plan, name, versions[name], labels, all_sets)
        one.checkpoint = _new_checkpoint(plan, one, labels.values())
        plan.systems.append(one)
        plan.add_audio(*one.added.values())
        held = versions[name].get(one.version, {})
        present = batch.systems[name] if one.action == "conflict" else {*one.added, *held}
        if not batch.suite:
            plan.problems += missing_audio(name, sets or held_sets, present)
        elif absent := [key for key in all_sets if key not in batch.replies and (key, "") not in held]:
            plan.add_warning(name, f"has no response to {some_of(absent)}. Each counts as missing.")
        if failed := list(dict.fromkeys(key for key, _ in batch.failed(name))):
            cure = "Run `earwitness synth` and this import again to mend that."
            plan.add_warning(name, f"failed on {some_of(failed)}. {cure}")


def _plan_system(
    plan: ImportPlan,
    name: str,
    versions: Mapping[int, _Hashes],
    labels: Mapping[str, models.System],
    sets: Mapping[str, str],
) -> SystemPlan:
    replies = plan.batch.replies
    paths: Outputs = dict.fromkeys([*((key, "") for key in replies), *plan.batch.failed(name)])
    paths |= plan.batch.systems[name]
    if not versions:
        if taken := labels.get(name):
            cure = f"To add to that system, import it as '{taken.name}'; otherwise give it another name."
            plan.add_error(name, f"is the label of version {taken.version} of '{taken.name}'. {cure}")
        return SystemPlan(name, paths, 1, "new", paths)
    hashes = {
        (key, take): f"{plan.hash_of(path) or ''}:{replies.get(key, '')}"
        for (key, take), path in paths.items()
        if (plan.hash_of(path) if path else plan.batch.suite)
    }
    shared, clashes = {}, {}
    for version, held in versions.items():
        unfailed = {place: each for place, each in held.items() if each != _FAILED}
        shared[version], clashes[version] = _overlap(hashes, unfailed)
    latest = max(versions)
    # Audio that agrees with a version belongs to it, however old: that is why a repeat adds nothing.
    agreeing = [version for version in versions if shared[version] and not clashes[version]]
    if plan.batch.suite and plan.new_version:  # two models' texts can agree by chance
        agreeing = [version for version in agreeing if len(shared[version]) == len(hashes)]
    # A new version may come one test set at a time.
    ours, theirs = ({sets.get(key) for key, _ in places} for places in (hashes, versions[latest]))
    is_awaited = any(clashes.values()) and ours.isdisjoint(theirs)
    if not agreeing and plan.new_version and not is_awaited:
        new = SystemPlan(name, paths, latest + 1, "new_version", paths)
        while new.label in labels or new.label in plan.batch.systems:  # it is another system's name
            new.version += 1
        return new
    version = max(agreeing, key=lambda version: (len(shared[version]), version), default=latest)
    if clashes[version]:
        others = "responses to" if plan.batch.suite else "audio for"
        message = f"is already in the study, with other {others} {some_of(clashes[version])}."
        plan.add_error(name, f"{message} Import it as a new version (--new-version), or under another name.")
        return SystemPlan(name, paths, version, "conflict", {})
    # Audio takes the place of a failure, and a failure takes the place of nothing.
    filled = {place for place, each in versions[version].items() if each != _FAILED or not paths.get(place)}
    added = {place: paths[place] for place in paths if place not in shared[version] and place not in filled}
    return SystemPlan(name, paths, version, "extend" if added else "unchanged", added)


def _overlap(new: _Hashes, held: _Hashes) -> tuple[set[Place], list[str]]:
    """The new outputs that are already held, and the items for which other audio is.

    An output with no take's name is the take that has its audio. If none has, it may be another model's.
    """
    shared = {output for output, sha256 in new.items() if held.get(output) == sha256}
    clashes = {output[0] for output in new.keys() & held.keys() - shared}
    named = group_values((key, sha256) for (key, take), sha256 in held.items() if take)
    unsure: set[Place] = set()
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
        cure = "Give this one another name."
        plan.add_error(system.name, f"is in the study as step {known.step} of the run '{known.run}'. {cure}")
    if system.action == "new_version" and not stated:  # it takes the place of the one before on the curve
        return next((Checkpoint(one.run, one.step) for one in versions[::-1] if one.step is not None), None)
    return None if known else stated


def _note_copies_in_study(plan: ImportPlan, study: models.Study) -> None:
    owners = {plan.hash_of(path): one.name for one in plan.systems for path in one.added.values()}
    held = models.Output.objects.filter(system__study=study, audio__isnull=False)
    copies: dict[tuple[str, str], set[str]] = defaultdict(set)
    for sha256, name, key in held.values_list("audio_id", "system__name", "item__key").iterator():
        if sha256 in owners and name not in plan.batch.systems:
            copies[owners[sha256], name].add(key)
    for (owner, name), keys in copies.items():
        message = f"duplicates the audio of the study's system '{name}' for {some_of(sorted(keys))}."
        plan.add_warning(owner, message)


def _note_other_languages(plan: ImportPlan, study: models.Study) -> None:
    """A named test set has a language of its own."""
    unnamed = [item for item in plan.new_items if not item.test_set]
    for code in sorted({item.language for item in unnamed} - {study.language, "und"}):
        keys = [item.key for item in unnamed if item.language == code]
        message = (
            f"has items in {language_name(code)} ({some_of(keys)}), but the study is in "
            f"{language_name(study.language)}. If that is wrong, state the batch's language."
        )
        plan.add_warning(plan.batch.table, message)


def labels_of(study: models.Study | None) -> dict[str, models.System]:
    """Reports, exports and the API tell systems apart by their labels, so no two may share one."""
    return {system.label: system for system in models.System.objects.filter(study=study)}
