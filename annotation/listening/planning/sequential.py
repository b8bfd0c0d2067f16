"""Fresh items for each rater, and planned looks that stop the test as soon as it knows."""

import math

from annotation.listening.planning.design import Design
from annotation.listening.planning.history import History
from annotation.stats.levels import SHARED


class Sequential(Design):
    """Its `target` and `items_per_rater` are not chosen, but come from its `plan`."""

    name = "Stop early"
    summary = "each rater hears fresh items, and the test stops as soon as it knows"
    advice = (
        "Say what difference matters, and the raters, their items and up to five looks are worked out for "
        "you. It estimates systems, not single clips. Choose all the items that you have: most of the saving "
        "comes from them."
    )
    fields = ("difference",)
    has_looks = True

    def clip_target(self, items: int) -> int:
        return max(1, math.floor(self.test.target * self.own_items() / items))

    def own_items(self) -> int:
        return self.test.items_per_rater

    def why_unfinished(self) -> str:
        history, looks = History(**self.test.history), self.test.plan["looks"]
        if history.is_decided:
            return ""
        taken = len(history.looks)
        undone = "A change in who counts undid its stop. " if history.stopped_at else ""
        return (
            f"The test has had {taken} of up to {len(looks)} look{'s' * (len(looks) > 1)}. {undone}"
            f"The next needs {looks[taken]['raters']} raters who count and have finished."
        )

    def rule(self) -> str:
        return (
            f"Each rater sits once and hears {self._items}. The test stops at the first look that gives "
            "every comparison a verdict. It estimates systems, not single clips."
        )

    def aim(self) -> str:
        return (
            f"Each of at most {self.raters} heard {self._items}, the least heard so far, of which about one "
            f"in {1 / SHARED:.0f} or more was shared with another rater"
        )

    @property
    def _items(self) -> str:
        return f"{self.own_items()} item{'s' * (self.own_items() != 1)}"
