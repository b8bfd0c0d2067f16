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

    def __init__(self, test: "ListeningTest") -> None:
        self.test = test

    def clip_target(self, items: int) -> int:
        return self.test.target

    def system_target(self) -> int:
        """Or 0, where the clips' target implies it."""
        return 0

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
