"""Who rates what, and in which order. Pure functions of a design, a pool of clips and a seed."""

from typing import TYPE_CHECKING

from annotation.listening.planning.designs import Design, Full, Sequential, Spread

if TYPE_CHECKING:
    from annotation.models import ListeningTest

DESIGNS: dict[str, type[Design]] = {"full": Full, "spread": Spread, "sequential": Sequential}


def design_of(test: "ListeningTest") -> Design:
    return DESIGNS[test.design](test)
