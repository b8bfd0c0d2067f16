"""What a user can say about a file of ratings that the file does not say itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The first five, `test_column` and `path` name columns. Whatever is empty is worked out."""

    rater: str = ""
    system: str = ""
    item: str = ""
    score: str = ""
    question: str = ""
    scale: str = ""
    sheet: str = ""
    test: str = ""
    all_items: bool = False
    test_column: str = ""
    path: str = ""
    pattern: str = ""
    wide: str = ""
    encoding: str = ""
    test_set: str | None = None
