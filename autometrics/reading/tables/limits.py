"""How large any table may be, and the words for one that is larger."""

MOST_BYTES = 2 * 10**9
# JSON that is not one object to a line is held in memory whole, at up to four bytes a character.
MOST_BYTES_READ_WHOLE = 150 * 10**6
# WenetSpeech has 14.6 million segments. A text file's blank lines count too.
MOST_ROWS = 20_000_000
# In characters. A line of text is held to it as a whole. An hour of speech is about 60,000.
LONGEST_CELL = 1_000_000

TOO_LARGE = f"is larger than the limit of {MOST_BYTES / 1e9:g} GB for a table. Split it into several files."
TOO_LARGE_TO_READ_WHOLE = (
    f"is larger than the limit of {MOST_BYTES_READ_WHOLE / 1e6:g} MB for one JSON value. "
    "Write one object on each line (JSON Lines), or split it."
)
TOO_MANY_LINES = (
    f"has more than the limit of {MOST_ROWS:,} lines, counting blank ones. Remove those, or split the file."
)
TOO_LONG = (
    f"is longer than the limit of {LONGEST_CELL:,} characters for a cell or a line. Shorten or remove it."
)


def too_many_rows(most_rows: int) -> str:
    return f"has more than the limit of {most_rows:,} rows. Split it into several files."


def holds_long_text(value: object) -> bool:
    """Whether a typed value, such as JSON's or Parquet's, has text past the limit anywhere in it."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if len(value) > LONGEST_CELL:
                return True
        elif isinstance(value, dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)
    return False
