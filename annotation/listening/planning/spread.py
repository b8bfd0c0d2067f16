import math

from annotation.listening.planning.design import Design

# Agreement between raters cannot be measured on a clip that has one.
_FEWEST_ON_A_CLIP = 2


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

    def clip_target(self, items: int) -> int:
        share = math.ceil(self.test.target * self.test.items_per_rater / items)
        return min(self.test.target, max(_FEWEST_ON_A_CLIP, share))

    def system_target(self) -> int:
        return self.test.target

    def rule(self) -> str:
        items = self.test.items_per_rater
        return f"Each rater hears about {items} items, and each system gets at least {self.raters}."

    def aim(self) -> str:
        return f"The items were spread over the raters, with a target of {self.raters} for each system"

    def warning(self, items: int) -> str:
        cure = "Choose more items, or fewer for each rater."
        is_full = self.clip_target(items) >= self.test.target
        return f"Every rater would hear every item, as in the full design. {cure}" if is_full else ""
