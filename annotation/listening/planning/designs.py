"""What a design decides: how many raters each clip and each system needs, and how that is said."""

import math
from typing import TYPE_CHECKING

from annotation.stats.looks import SHARED

if TYPE_CHECKING:
    from annotation.models import ListeningTest
# Agreement between raters cannot be measured on a clip that has one.
_FEWEST_ON_A_CLIP = 2


class Design:
    name: str
    summary: str
    advice: str
    """When to choose it, for the form."""
    fields: tuple[str, ...] = ()
    """The form's fields that apply to it alone."""
    plays_every_item = False
    """To every rater."""
    has_looks = False
    """Its size is planned from a difference, and its verdicts come from looks."""
    system_target = 0
    """Or 0, where the clips' target implies it."""
    own_items = 0
    """The fresh items of each rater's only sitting. Or 0, where the targets say who hears what."""
    rule: str
    """For the test's page."""
    aim: str
    """Begins a sentence of the methods paragraph."""

    def __init__(self, test: "ListeningTest") -> None:
        self.test = test
        self.raters = f"{test.target:,} rater{'s' * (test.target != 1)}"
        self.items = f"{test.items_per_rater} item{'s' * (test.items_per_rater != 1)}"

    def clip_target(self, items: int) -> int:
        return self.test.target

    def warning(self, items: int) -> str:
        """Why it gains nothing with so many items, if so."""
        return ""


class Full(Design):
    name = "Full"
    plays_every_item = True
    summary = "every rater hears every item"
    advice = (
        "Every clip gets the number of raters below. Choose this to follow a published protocol, or to "
        "trust the score of each single clip."
    )

    def __init__(self, test: "ListeningTest") -> None:
        super().__init__(test)
        self.rule = f"Each clip gets {self.raters}."
        self.aim = f"The target was {self.raters} for each clip"


class Spread(Design):
    """Shares out the effort of `target` raters on `items_per_rater` items."""

    name = "Spread"
    summary = "each rater hears a share of the items"
    advice = (
        "Every system gets at least the number of raters below, but each clip gets fewer. The same effort "
        "covers more items, which narrows the systems' intervals. Choose many more items than one rater "
        "hears."
    )
    fields = ("items_per_rater",)

    def __init__(self, test: "ListeningTest") -> None:
        super().__init__(test)
        self.system_target = test.target
        self.rule = f"Each rater hears about {self.items}, and each system gets at least {self.raters}."
        self.aim = f"The items were spread over the raters, with a target of {self.raters} for each system"

    def clip_target(self, items: int) -> int:
        share = math.ceil(self.test.target * self.test.items_per_rater / items)
        return min(self.test.target, max(_FEWEST_ON_A_CLIP, share))

    def warning(self, items: int) -> str:
        cure = "Choose more items, or fewer for each rater."
        is_full = self.clip_target(items) >= self.test.target
        return f"Every rater would hear every item, as in the full design. {cure}" if is_full else ""


class Sequential(Design):
    """Its `target` and `items_per_rater` are not chosen, but come from its `plan`."""

    name = "Stop early"
    summary = "each rater hears fresh items, and the test stops as soon as it knows"
    advice = (
        "Say what difference matters, and the raters, their items and up to five looks are worked out for "
        "you. It estimates systems, not single clips. Choose all the items that you have: most of the saving "
        "comes from them."
    )
    fields = ("difference", "hourly_rate", "budget")
    has_looks = True

    def __init__(self, test: "ListeningTest") -> None:
        super().__init__(test)
        self.own_items = test.items_per_rater
        self.rule = (
            f"Each rater does one session and hears {self.items}. The test stops at the first look that "
            "gives every comparison a verdict. It estimates systems, not single clips."
        )
        self.aim = (
            f"Each of at most {self.raters} heard {self.items}, the least heard so far, of which about one "
            f"in {1 / SHARED:.0f} or more was shared with another rater"
        )

    def clip_target(self, items: int) -> int:
        return max(1, math.floor(self.test.target * self.own_items / items))


DESIGNS: dict[str, type[Design]] = {"full": Full, "spread": Spread, "sequential": Sequential}


def design_of(test: "ListeningTest") -> Design:
    return DESIGNS[test.design](test)
