"""Replacing raters' names and ids with their pseudonyms in what an admin wrote."""

import re

from annotation.models import Rater

# In lower case these are words. Any other name is replaced however it is typed.
_NAMES_THAT_ARE_WORDS = """
a ace amber an angel april art august autumn bell ben bill bin black bob brown buddy can carol chance chase
cherry chin chip cliff cook crystal daisy dawn day dean do don drew earl eve faith fan frank gene go grace
grant gray green guy hang he heather holly hope hunter i iris ivy jack jade jean joy june just king lane
lily long love low man march mark matt max may melody miles min nick no page pat patience pearl penny pierce
ping price ray reed rich river rob robin rose ruby said sandy sky so song soon sue summer sun sunny tan ten to
victor violet wade ward way white will win wood you young
"""
# A letter of a script that parts its words with spaces: those before Thai, and accented Latin and Greek.
_LETTER = r"(?:(?=\w)[0-9A-Za-z\u00c0-\u0dff\u1e00-\u1fff])"
_LONGEST_SERIAL_NUMBER = 3


def without_identities(text: str, rater: Rater) -> str:
    """This rater's in any case, and those of the test's other raters where they are written exactly."""
    owners: dict[str, set[Rater]] = {}
    for each in rater.test.raters.filter(preview=False):
        for identity in (each.prolific_pid, each.prolific_session, " ".join(each.label.split())):
            is_serial = identity.isdigit() and len(identity) <= _LONGEST_SERIAL_NUMBER
            if identity and not is_serial and identity.lower() in text.lower():
                owners.setdefault(identity, set()).add(each)
    for identity in sorted(owners, key=lambda identity: (-len(identity), rater not in owners[identity])):
        if rater in owners[identity]:
            text = _replaced(text, identity, rater.pseudonym, re.IGNORECASE)
        else:
            only, *others = owners[identity]
            text = _replaced(text, identity, "another rater" if others else only.pseudonym, re.NOFLAG)
    return text


def _replaced(text: str, identity: str, pseudonym: str, flags: re.RegexFlag) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, identity) else ""
    after = rf"(?!{_LETTER}|['’]t\b)" if re.match(_LETTER, identity[-1]) else ""
    words = _NAMES_THAT_ARE_WORDS.split()
    pattern = before + re.escape(identity) + after
    return re.sub(pattern, lambda found: found[0] if found[0] in words else pseudonym, text, flags=flags)
