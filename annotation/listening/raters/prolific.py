"""What Prolific puts in a link, and where it wants its participants sent afterwards."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from autometrics.errors import InputError

_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_ID = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class ProlificIds:
    participant: str
    study: str
    session: str


def read_prolific_ids(query: Mapping[str, object]) -> ProlificIds | None:
    """None for a link that is not Prolific's. A placeholder is no id: all who used it would be one rater."""
    if not any(name in query for name in _PARAMETERS):
        return None
    given = [str(query.get(name, "")).strip() for name in _PARAMETERS]
    ids = ProlificIds(*(text if _ID.fullmatch(text) and text not in _PARAMETERS else "" for text in given))
    if not ids.participant:
        raise InputError("The link has no Prolific ID.")
    return ids


def link_for_prolific(open_link: str) -> str:
    """The study URL, with the placeholders that Prolific fills in for each participant."""
    return open_link + "?" + "&".join(name + "={{%" + name + "%}}" for name in _PARAMETERS)


def completion_url(code: str) -> str:
    return "https://app.prolific.com/submissions/complete?" + urlencode({"cc": code})
