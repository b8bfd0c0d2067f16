"""Log lines without the secrets that raters' links, invitations and read-only links hold."""

import logging
import re

# The second form is PostgreSQL's, in a message about a duplicate.
_SECRET = re.compile(r"(/(?:rate|join|trials|invitation|shared)/|token\)=\()[^/\s'\")]+")
_QUERY = re.compile(r"(\[hidden\]/?)\?\S+")  # holds a Prolific participant's ID


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _QUERY.sub(r"\1", _SECRET.sub(r"\1[hidden]", super().format(record)))
