"""The sentences of a paper's methods paragraph that say what a listening test was really set to do."""

from collections.abc import Iterator

from annotation.listening.checks import FAILURES_THAT_EXCLUDE
from annotation.listening.checks.screening import HEADPHONE_TRIALS
from annotation.listening.coverage import outputs_of, plays_takes
from annotation.listening.excerpts import excerpts_note
from annotation.listening.kinds.base import Control, kind_of, questions_of
from annotation.listening.kinds.choice import option_names
from annotation.listening.planning.designs import design_of
from annotation.listening.playback import LUFS
from annotation.listening.pool import workload_of
from annotation.listening.raters.exclusion import decisions
from annotation.models import Clip, ListeningTest
from annotation.results.result import counted, listed
from annotation.studies.sets import sets_played
from autometrics.text.languages import language_name


def design_sentences(test: ListeningTest) -> list[str]:
    load = workload_of(test) if outputs_of(test).exists() else None
    # Long clips can keep even the shortest sitting over the limit.
    minutes = max(load.fewest_minutes if load else 0, test.sitting_minutes)
    limit = "up to about" if minutes > test.sitting_minutes else "at most"
    length = f"Each sitting was planned to last {limit} {counted(minutes, 'minute')}."
    sentences = [*_design(test), length, *_questions(test), *_playback(test), *_screening(test)]
    if load and load.pace.long_clips:
        sentences.append(
            "A short sitting left out some of these, so that at least half of its listening was scored."
        )
    return sentences


def screening_sentences(test: ListeningTest) -> Iterator[str]:
    """What became of the raters that no rating tells of."""
    noun = "simulated rater" if test.study.simulated else "rater"
    turned_away = test.raters.filter(preview=False, turned_away=True, withdrawn=False)
    if stopped := turned_away.exclude(sittings__answered__gt=0).count():
        yield f"The screening turned away a further {counted(stopped, noun)} before any trial."
    last_decisions = dict(reversed(list(decisions(test).values_list("subject", "action"))))
    if restored := list(last_decisions.values()).count("restored"):
        yield f"We overrode the exclusion of {counted(restored, noun)} by hand."


def _design(test: ListeningTest) -> Iterator[str]:
    systems, items = counted(test.systems.count(), "system"), counted(test.items.count(), "item")
    yield f"We evaluated {systems} on {items} in {kind_of(test).method}."
    if len(sets := sets_played(test)) > 1:
        yield f"The items came from {counted(len(sets), 'test set')}, each of which was analysed by itself."
    if plays_takes(test):
        yield "Where a system had several takes, one was drawn for each item, and each take equally often."
    if kind_of(test).plays_reference_system and test.reference_system:
        yield f"The reference was {test.reference_system.label}."
    if test.item_choice.get("mode") == "sample":
        yield f"The items were a random sample of those available (seed {test.seed})."
    elif test.item_choice.get("mode") == "tag":
        yield f"The items were those tagged “{test.item_choice['tag']}”."
    yield f"{design_of(test).aim}."


def _questions(test: ListeningTest) -> Iterator[str]:
    kind, questions = kind_of(test), questions_of(test)
    for question in questions:
        if kind.control in (Control.LABELS, Control.OPTIONS):
            labels = [f"“{label}”" for label in question.labels.values()]
            answers = "chose " + listed(labels, "or", most=len(labels))
        else:
            ends = [
                f"{value:{'+' if kind.low < 0 else '-'}d}".replace("-", "−")
                + (f" (“{question.labels[value]}”)" if question.labels.get(value) else "")
                for value in (kind.low, kind.high)
            ]
            answers = f"answered on a scale from {' to '.join(ends)}"
        who = f"For {question.name.lower()}, raters" if questions[1:] else "Raters"
        yield f"{who} were asked “{question.text}” and {answers}."
    if kind.has_options:
        scoring = (
            f"matched the item's {test.answer_tag}" if test.answer_tag else f"were “{option_names(test)[0]}”"
        )
        yield f"A system's score was the share of answers that {scoring}."
    if len(kind.headline) > 1:
        names = [question.name.lower() for question in questions if question.key in kind.headline]
        yield f"{kind.name} was the mean of {listed(names, most=len(names))}."


def _playback(test: ListeningTest) -> Iterator[str]:
    rate = f" at {test.sample_rate / 1000:g} kHz" if test.sample_rate else ""
    level = f"levelled to −{-LUFS:g} LUFS" if test.level_loudness else "without loudness levelling"
    text = "shown" if test.show_text else "hidden"
    yield f"Clips were played in a web browser{rate}, {level}, with the systems' names withheld."
    yield f"The text was {text}, and every clip had to be played before answering."
    if note := excerpts_note(test):
        yield note
    if test.clips.filter(variant=Clip.Variant.TURN).exists():
        yield "Raters could first hear the earlier turns of the conversation."


def _screening(test: ListeningTest) -> Iterator[str]:
    others = "turned away" if test.turn_away_non_native else "excluded"
    language = language_name(test.raters_language)
    yield f"Raters declared their first language, and those for whom it was not {language} were {others}."
    # The clips that were made when the test opened say what raters really met.
    made = set(test.clips.values_list("variant", flat=True).distinct())
    steps = {
        "set their volume": Clip.Variant.VOLUME in made,
        f"had to pass a {HEADPHONE_TRIALS}-trial headphone check": Clip.Variant.HEADPHONES in made,
        "had to pass a dictation": Clip.Variant.DICTATION in made,
        "practised on unscored trials": test.training,
    }
    if taken := [step for step, is_on in steps.items() if is_on]:
        yield f"Before rating, they {listed(taken)}."
    checks = "attention checks"
    if Clip.Variant.DEGRADED in made:
        checks += " and a gold check with a degraded clip"
    yield f"Each sitting included {checks}, and was excluded if {FAILURES_THAT_EXCLUDE} checks were failed."
    if test.repeats:
        yield "One trial in each sitting was repeated, unscored, to measure consistency."
