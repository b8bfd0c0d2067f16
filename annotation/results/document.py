"""What every writer takes: sentences, tables and charts whose figures are still numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from annotation.records import Record
from autometrics.scoring.tables import Table

PICTURE_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "tex": "application/x-tex; charset=utf-8",
    "md": "text/markdown; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "txt": "text/plain; charset=utf-8",
    **PICTURE_TYPES,
}

Spec = dict[str, Any]
"""A chart in Vega-Lite."""


class Chart(NamedTuple):
    description: str
    specify: Callable[[], Spec]


class Sheet(NamedTuple):
    columns: Sequence[str]
    records: Iterable[Record]


class Document(ABC):
    """Each part is made when a writer asks for it. `part` names one of several files of one format."""

    name: str
    slug: str
    suffixes: ClassVar[tuple[str, ...]] = tuple(CONTENT_TYPES)
    is_one_table: ClassVar[bool] = False
    """Whether it goes into someone else's text, with no title or verdict of its own."""

    @property
    def title(self) -> str:
        return self.name

    @property
    def file_prefix(self) -> str:
        return self.slug

    @property
    @abstractmethod
    def tables(self) -> dict[str, Table]:
        """By name, in reading order."""

    @property
    def cautions(self) -> list[str]:
        """Every caveat of its figures, as a sentence."""
        return []

    @property
    def verdict(self) -> list[str]:
        return []

    @property
    def methods(self) -> str:
        return ""

    @property
    def charts(self) -> dict[str, Chart]:
        """Those that have something to show, the main one first. Nothing is drawn yet."""
        return {}

    @abstractmethod
    def as_dict(self, part: str = "") -> dict[str, Any]: ...

    @abstractmethod
    def unrounded(self, part: str = "") -> Sheet: ...

    def as_csv(self, part: str = "") -> Sheet:
        return self.unrounded(part)

    def in_reading_order(self) -> Iterable[str | Table]:
        """For a terminal."""
        return [self.title, *self.verdict, *self.cautions, *self.tables.values()]
