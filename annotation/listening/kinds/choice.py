"""One clip, and one of the admin's options. It scores if it is the right one or, with none, the first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Control, Kind, question
from autometrics.errors import InputError
from autometrics.text.placeholders import item_values, placeholder_name

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.models import Item, ListeningTest, Rating, System, Trial

# One digit answers.
MOST_OPTIONS = 9
_WHO = _("Is a person speaking, or a machine?")
_PERSON_OR_MACHINE = question(
    "choice", "Fooling rate", _("Person or machine?"), _WHO, enumerate([_("Person"), _("Machine")], 1)
)


def option_names(test: "ListeningTest") -> list[str]:
    return list(test.options) or ["Person", "Machine"]


def right_option(test: "ListeningTest", instruction: str, tags: Sequence[str]) -> str:
    """As the options spell it. Empty where the test or the item has none."""
    values = item_values(instruction, tags) if test.answer_tag else {}
    tagged = values.get(placeholder_name(test.answer_tag), "")
    return next((option for option in test.options if option.casefold() == tagged.casefold()), tagged)


class _Choice(Kind):
    def for_test(self, test: "ListeningTest") -> Kind:
        if not test.options:
            return replace(self, name=_PERSON_OR_MACHINE["name"])
        answers = tuple(range(1, len(test.options) + 1))
        name = "Accuracy" if test.answer_tag else f"Share of “{test.options[0]}”"
        asked = question("choice", name, _("Your choice"), _("Which fits best?"), enumerate(test.options, 1))
        return replace(self, name=name, answers=answers, questions=[asked])

    def settle(self, test: "ListeningTest", systems: "Sequence[System]") -> None:
        if test.answer_tag and not test.options:
            spellings = {answer.casefold(): answer for answer in self._right_options(test).values()}
            test.options = [spellings[key] for key in sorted(spellings)]
        if test.options and not 2 <= len(test.options) <= MOST_OPTIONS:
            raise InputError(f"A choice needs from 2 to {MOST_OPTIONS} options, not {len(test.options)}.")

    def playable(self, test: "ListeningTest", systems: "Sequence[System]") -> "QuerySet[Item]":
        if not test.answer_tag:
            return test.study.items.all()
        right = self._right_options(test)
        if unknown := [answer for answer in right.values() if answer not in test.options]:
            raise InputError(f"An item's {test.answer_tag} is '{unknown[0]}'. Add it to the options.")
        return test.study.items.filter(pk__in=right)

    def score(self, rating: "Rating", trial: "Trial") -> None:
        test, item = trial.sitting.rater.test, trial.item
        options = option_names(test)
        right = right_option(test, item.instruction, item.tags) if item else ""
        rating.value = int(options[rating.answer - 1] == (right or options[0]))

    def _right_options(self, test: "ListeningTest") -> dict[int, str]:
        items = test.study.items.filter(test_set__in=test.sets) if test.sets else test.study.items.all()
        rows = items.values_list("pk", "instruction", "tags")
        if right := {pk: answer for pk, *facts in rows if (answer := right_option(test, *facts))}:
            return right
        raise InputError(
            f"No item has a tag called '{test.answer_tag}'. Give the items a column of that name."
        )


CHOICE = _Choice(
    key="choice",
    name="Choice",
    summary="One clip at a time, and one of several options. With no options of your own it asks “Person or "
    "machine?”: include human recordings among the systems, since even they do not always pass for a person.",
    low=0,
    high=1,
    answers=(1, 2),
    is_keyed=True,
    has_gold=False,
    fields=("options", "answer_tag"),
    questions=[_PERSON_OR_MACHINE],
    control=Control.OPTIONS,
    task=_("Each page has one clip. Choose the option that fits it best."),
    beep_rule=_(
        "Now and then beeps interrupt a clip. Count them, and choose the option with their number: two beeps "
        "mean option 2."
    ),
    method="a choice test, in which each page held one clip and raters picked one option",
)
