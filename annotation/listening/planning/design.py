"""What a design decides: how many raters each clip and each system needs, and how that is said."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annotation.models import ListeningTest


class Design:
    name: str
    summary: str
    advice: str
    """When to choose it, for the form."""
    fields: tuple[str, ...] = ()
    """The form's fields that apply to it alone."""
    has_looks = False
    """Its size is planned from a difference, and its verdicts come from looks."""

    def __init__(self, test: "ListeningTest") -> None:
        self.test = test

    def clip_target(self, items: int) -> int:
        return self.test.target

    def system_target(self) -> int:
        """Or 0, where the clips' target implies it."""
        return 0

    def own_items(self) -> int:
        """The fresh items of each rater's only sitting. Or 0, where the targets say who hears what."""
        return 0

    def why_unfinished(self) -> str:
        """Where it has looks: what the next one waits for, if it lacks a verdict."""
        return ""

    def rule(self) -> str:
        """For the test's page."""
        raise NotImplementedError

    def aim(self) -> str:
        """Begins a sentence of the methods paragraph."""
        raise NotImplementedError

    def warning(self, items: int) -> str:
        """Why it gains nothing with so many items, if so."""
        return ""

    @property
    def raters(self) -> str:
        return f"{self.test.target:,} rater{'s' * (self.test.target != 1)}"
