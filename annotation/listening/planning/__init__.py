"""Who rates what, and in which order. Pure functions of a design, a pool of clips and a seed."""

from typing import TYPE_CHECKING

from annotation.listening.planning.design import Design
from annotation.listening.planning.full import Full
from annotation.listening.planning.sequential import Sequential
from annotation.listening.planning.spread import Spread

if TYPE_CHECKING:
    from annotation.models import ListeningTest

DESIGNS: dict[str, type[Design]] = {"full": Full, "spread": Spread, "sequential": Sequential}


def design_of(test: "ListeningTest") -> Design:
    return DESIGNS[test.design](test)
