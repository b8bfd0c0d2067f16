"""Making `Results` from any sources. Systems share a result only if their items and recipes agree."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

from annotation.results.failure_rates import diagnoses_of
from annotation.results.observations import (
    MISSING_AS,
    Caveat,
    Doubt,
    Observations,
    Rated,
    Scored,
    Source,
    Takes,
)
from annotation.results.rated import RatedResult
from annotation.results.result import Result
from annotation.results.scored import ScoredResult, scored_takes
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.recipes import differences
from autometrics.samples import Measurement
from autometrics.text.edits import is_unspaced
from autometrics.text.languages import language_name

UNNAMED_SET = "the unnamed set"


@dataclass
class Results:
    """A result for each measure and test set."""

    results: list[Result]
    references: set[str] = field(default_factory=set)
    retired: set[str] = field(default_factory=set)

    @cached_property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(system for result in self.results for system in result.systems))

    @property
    def scored(self) -> list[ScoredResult]:
        """The metrics and suites, without the rates of failure."""
        scored = (each for each in self.results if isinstance(each, ScoredResult))
        return [each for each in scored if not each.measure.is_failure]

    @property
    def is_empty(self) -> bool:
        return not any(result.by_default for result in self.results)

    def system_called(self, name: str) -> str:
        if name not in self.systems:
            raise InputError(f"There is no system '{name}'. The systems are: {', '.join(self.systems)}.")
        return name


def results_of(*sources: Source) -> Results:
    """The one way from observations to results. Nothing is computed until it is asked for."""
    joined = _joined(_with_sets_told_apart(_with_shards_joined(sources)))
    scored = [each for each in joined if isinstance(each, Scored)]
    for diagnosis in diagnoses_of(scored):
        joined += (each for each in diagnosis.rates() if diagnosis.sees_all_of(each.measure.key))
    results = [_result(each, scored) for each in joined]
    _name(results)
    retired = {name for source in sources for name in source.retired}
    in_use = {name for s in sources for o in s.observations for name in _systems(o) if name not in s.retired}
    return Results(results, {name for source in sources for name in source.references}, retired - in_use)


def in_set(source: Source, name: str) -> Source:
    """Puts a source in the test set `name`. If it has several, that name goes before each of theirs."""
    of_shards = source.shard.sizes.values() if source.shard else ()
    has_several = len({each.test_set for each in source.observations}.union(*of_shards) - {""}) > 1
    moved = [
        replace(o, test_set=f"{name} {o.test_set}".strip() if has_several else name)
        for o in source.observations
    ]
    return replace(source, observations=moved)


def is_same_measure(first: Observations, second: Observations) -> bool:
    """Two listening tests never are, because raters stretch the scale over whatever range they hear."""
    are_scored = isinstance(first, Scored) and isinstance(second, Scored)
    return are_scored and (first.measure.key, first.where) == (second.measure.key, second.where)


def recipe_differences(first: Observations, second: Observations) -> list[str]:
    """Each setting that differs, with its two values."""
    return [
        f"{name} is {'not set' if ours is None else ours} in {first.source} "
        f"and {'not set' if theirs is None else theirs} in {second.source}"
        for part, recipe in first.measure.recipe.items()
        if part in second.measure.recipe
        for name, (ours, theirs) in differences(recipe, second.measure.recipe[part]).items()
    ]


def _systems(observed: Observations) -> Iterable[str]:
    return RatedResult.of(observed).systems if isinstance(observed, Rated) else _scored(observed).outcomes


def _scored(observed: Observations) -> Scored:
    assert isinstance(observed, Scored)
    return observed


def _result(observed: Observations, scored: Sequence[Scored]) -> Result:
    measure = observed.measure
    if isinstance(observed, Rated):
        rated = RatedResult.of(observed)
        rated.by_default = measure.is_headline and bool(observed.analysis or len(observed.ratings))
        return rated
    own = _scored(observed)
    # A set that scoring has not reached is shown, empty, once any other has that metric.
    is_begun = any(each.measure.key == measure.key and _is_begun(each) for each in scored)
    return ScoredResult(own, list(own.outcomes), by_default=is_begun and not _repeats_cer(own, scored))


def _is_begun(observed: Scored) -> bool:
    return any(one for own in observed.outcomes.values() for takes in own.values() for one in takes.values())


def _repeats_cer(observed: Scored, scored: Sequence[Scored]) -> bool:
    """In a language written without spaces, WER counts characters too."""
    if observed.measure.key != "wer" or not is_unspaced(observed.measure.language):
        return False
    for cer in (each for each in scored if (each.measure.key, each.where) == ("cer", observed.where)):
        sides = ((own, cer.outcomes.get(system, {})) for system, own in observed.outcomes.items())
        if all(ours.keys() <= theirs.keys() and _agree(ours, theirs) for ours, theirs in sides):
            return True
    return False


def _name(results: Sequence[Result]) -> None:
    of_key, of_set = defaultdict(set), defaultdict(set)
    for result in results:
        of_key[result.test_set, result.measure.called].add(result.measure.language)
        of_set[result.test_set].add(result.measure.language)
    seen: Counter[str] = Counter()
    for result in results:
        test_set, language, key = result.test_set, result.measure.language, result.measure.called
        name = "/".join(filter(None, [test_set, language * (len(of_key[test_set, key]) > 1), key]))
        seen[name] += 1
        result.id = name if seen[name] == 1 else f"{name}-{seen[name]}"
        is_mixed = language and len(of_set[test_set] - {""}) > 1
        where = [test_set or UNNAMED_SET * any(of_set), language_name(language) if is_mixed else ""]
        result.place = ", ".join(filter(None, where))


def _with_shards_joined(sources: Sequence[Source]) -> list[Observations]:
    """The shards of one scoring become what that scoring would have given whole."""
    runs: dict[object, list[Source]] = defaultdict(list)
    for place, source in enumerate(sources):
        runs[(source.shard.run, source.shard.count) if source.shard else place].append(source)
    return [each for run in runs.values() for each in (_whole(run) if run[0].shard else run[0].observations)]


def _whole(run: Sequence[Source]) -> Iterator[Scored]:
    shards = [(source.shard, source.observations) for source in run if source.shard]
    given = [each for _, observations in shards for each in observations]
    joined = sorted(_joined(given), key=lambda each: (natural_order(each.test_set), each.measure.language))
    for whole in map(_scored, joined):
        # A shard may hold no item of a small set. But one under another recipe is of no use to this one.
        unlike = {each for each in given if is_same_measure(whole, each) and recipe_differences(whole, each)}
        present = {shard.index for shard, observations in shards if unlike.isdisjoint(observations)}
        systems = sorted(whole.outcomes, key=natural_order)
        outcomes = {
            name: dict(sorted(whole.outcomes[name].items(), key=lambda pair: natural_order(pair[0])))
            for name in systems
        }
        caveats = list(whole.caveats)
        if absent := shards[0][0].absent(present):
            text = f"{absent}, so the figures of {', '.join(systems)} lack those items."
            caveats.append(Caveat(Doubt.MISSING_SHARDS, text, tuple(systems), blocks=True))
        yield replace(whole, outcomes=outcomes, caveats=caveats)


def _joined(given: Sequence[Observations]) -> list[Observations]:
    joined: list[Observations] = []
    for observed in given:
        alike = [place for place, each in enumerate(joined) if is_same_measure(each, observed)]
        for other in (_scored(joined[place]) for place in alike):
            if item := _changed_item(other, _scored(observed)):
                raise InputError(
                    f"Item {item} of the test set '{other.test_set}' is not the same in {other.source} and "
                    f"{observed.source}. If they are two sets, write each source as SET=SOURCE."
                )
        home = next((place for place in alike if not recipe_differences(joined[place], observed)), None)
        if home is None:
            joined.append(observed)
        else:
            joined[home] = _merged(_scored(joined[home]), _scored(observed))
    return joined


def _merged(home: Scored, other: Scored) -> Scored:
    outcomes, clashes = dict(home.outcomes), {**home.clashes, **other.clashes}
    for system, theirs in other.outcomes.items():
        ours = outcomes.get(system, {})
        if not _agree(ours, theirs):
            clashes[system] = other.source
        outcomes[system] = merged = dict(ours)
        for item, takes in theirs.items():
            own = ours.get(item, {})
            merged[item] = {**own, **takes, **scored_takes(own)}
    texts = {**other.texts, **home.texts}
    return replace(
        home,
        measure=replace(home.measure, recipe={**other.measure.recipe, **home.measure.recipe}),
        outcomes=outcomes,
        texts=texts,
        size=max(home.size, other.size, len(texts)),
        bench_items={**other.bench_items, **home.bench_items}
        | {key: item for key, item in other.bench_items.items() if MISSING_AS in item.facts},
        caveats=list(dict.fromkeys([*home.caveats, *other.caveats])),
        clashes=clashes,
    )


def _agree(ours: Mapping[str, Takes], theirs: Mapping[str, Takes]) -> bool:
    """Wherever both have a value. Another machine's arithmetic may differ in the last places."""
    return all(
        math.isclose(one.value, other.value, abs_tol=1e-4)
        for item in ours.keys() & theirs.keys()
        for take, one in ours[item].items()
        if isinstance(one, Measurement) and isinstance(other := theirs[item].get(take), Measurement)
    )


def _changed_item(first: Scored, second: Scored) -> str | None:
    stated = ((item, text) for item, text in first.texts.items() if text)
    return next((item for item, text in stated if second.texts.get(item) not in (None, "", text)), None)


def _with_sets_told_apart(given: Sequence[Observations]) -> list[Observations]:
    """Two files of other items are two sets, though both may number their items from 1."""
    families: dict[tuple[str, str], list[list[Scored]]] = defaultdict(list)
    for observed in (each for each in given if isinstance(each, Scored) and not each.test_set):
        sets = families[observed.measure.subject, observed.measure.language]
        for members in sets:
            shares = any(not each.texts.keys().isdisjoint(observed.texts) for each in members)
            if shares and not any(_changed_item(each, observed) for each in members):
                members.append(observed)
                break
        else:
            sets.append([observed])
    named: dict[Observations, str] = {}
    for sets in (sets for sets in families.values() if len(sets) > 1):
        sources = [members[0].source for members in sets]
        stems = [PurePath(source).stem for source in sources]
        for members, name in zip(sets, stems if len(set(stems)) == len(sets) else sources, strict=True):
            named |= dict.fromkeys(members, name)
    return [replace(each, test_set=named[each]) if each in named else each for each in given]
