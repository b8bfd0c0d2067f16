"""The answer that a reasoning model puts in LaTeX's \\boxed{}."""

import re

# A "\b" that was written into JSON unescaped is read as a backspace.
_BOX = re.compile(r"(?:\\boxed|\x08oxed|\\fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_STYLE = re.compile(r"(?:\\t|\t)ext[a-z]*|\\(?:math[a-z]+|mbox|bf|rm|it|displaystyle|left|right)\b|[{}$]")
_SPACE = re.compile(r"\\(?:q?quad\b|[ ,;:!])|~")
_BETWEEN_ALTERNATIVES = re.compile(r"(?:[\s$,/、]|\\[()]|or|and|maybe|或者?|和)*")


def last_boxes(reply: str) -> tuple[list[str], str]:
    """The last box's plain text, with that of any boxes offered beside it; and what follows them."""
    texts: list[str] = []
    end = 0
    for box in _BOX.finditer(reply):
        text = _SPACE.sub(" ", _STYLE.sub("", box[1])).replace("\\sharp", "#").replace("\\", "").strip()
        if text:  # an empty one only repeats the instruction
            if not _BETWEEN_ALTERNATIVES.fullmatch(reply[end : box.start()]):
                texts = []
            texts.append(text)
            end = box.end()
    return texts, reply[end:]
