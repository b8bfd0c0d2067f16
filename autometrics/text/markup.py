"""Taking out of a text what nobody says: recognisers' control tokens, corpus tags, TTS tags and SSML."""

import html
import re
import unicodedata
from collections.abc import Callable

from autometrics.recipes import Recipe
from autometrics.text import markup_words as known

# Raise this with any change of rule: it tells new scores from stored ones.
_VERSION = 1
# SentencePiece's mark for a space.
WORD_START = "▁"
# Where a tag stood, until the spaces around it are settled.
_GAP = "\ufdd3"
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_CLOCK = r"\d+(?:[:.,]\d+)+s?"
_ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|“[^”<]*”|[^\s"'<>]+))"""
# Its emotions and events, once formatted.
_SENSEVOICE = "😊😔😡😰🤢😮🎼👏😀😭🤧😷❓"

_THOUGHT = "(?:\\w+:)?(?:think|thinking|thought|thoughts|reason|reasoning|analysis|reflection|scratchpad)"
# After the usual tags come those of Kimi, Magistral, OpenThoughts, gpt-oss and Gemma.
_THOUGHT_OPENS = (
    rf"(?i:<\|?{_THOUGHT}\|?>)|◁think▷|\[THINK\]|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis|<\|channel>thought"
)
_THOUGHT_CLOSES = (
    rf"(?i:<\|?/{_THOUGHT}\|?>)|◁/think▷|\[/THINK\]|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>"
)
_REASONING = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        f"(?:{_THOUGHT_OPENS})(?:(?!{_THOUGHT_OPENS}).)*?(?:{_THOUGHT_CLOSES})",
        rf"\A.*(?:{_THOUGHT_CLOSES})",  # a chat template opened it, in the prompt
        rf"(?:{_THOUGHT_OPENS}).*?(?=<answer>|\Z)",  # the model ran out of tokens
    )
]

_SIGN_OF_MARKUP = re.compile(rf"[<\[［{{(（【*#&+!%:{_SENSEVOICE}]")
_CERTAIN = re.compile(
    "|".join(
        [
            r"\A.*?(?:<asr_text>|<\|endofprompt\|>)",  # a header or an instruction comes before these
            r"language \w{1,30}<asr_text>",
            r"\x1b\[[\d;]*m",  # a terminal's colours, from a recogniser's log
            r"<\|startofprev\|>[^<]*",
            r"<(think|desc|metadata)(?:\s[^<>]*)?>(?:(?!<\1).)*?</\1>",
            r"<!--(?:(?!<!--).)*?-->|<\?xml[^<>]*>|<!DOCTYPE[^<>]*>",
            r"<[|｜][^<>\n]{1,80}[|｜]>",
            rf"<#[\w.]+#?>|<{_CLOCK}>|\[{_CLOCK} ?(?:--?>|-) ?{_CLOCK}\]|\[\d\d:\d\d[:.][\d.,]+\]",
            r"<sos/eos>|\[_\w+\]|\[[*+]\]|\+\+[A-Z_]+\+\+|(?<!\w)!SIL\b|%HESITATION\b",
            r"(?m:^)(?:(?:Speaker |SPEAKER_)\d+:|<v [^<>]{1,40}>)",
            f"[{_SENSEVOICE}]\ufe0f?",
        ]
    ),
    re.DOTALL,
)
_ALIAS = re.compile(r"""<sub\s+alias\s*=\s*(?:"([^"<]*)"|'([^'<]*)')\s*>[^<]*</sub>""")
# A link, or Kokoro's pronunciation or stress for a word.
_LINK = re.compile(r"\[([^\[\]\n]+)\]\((?:/[^()\[\n]+/|[+-]\d|https?://[^()\[\s]+)\)")
_ELEMENT = re.compile(rf"(?<!<)<(/?)([^\W\d][\w:.=-]*)({_ATTRIBUTES}*)\s*(/?)>")
# These can wrap a part of a word.
_INLINE = re.compile(r"b|i|u|em|strong|span|font|emphasis|prosody|phoneme|say-as|lang|mark|bookmark")
_BRACKETED = re.compile(
    "|".join(
        f"{re.escape(opening)}[^{re.escape(opening + closing)}\\n{_GAP}]{{1,60}}{re.escape(closing)}"
        for opening, closing in ("[]", "［］", "<>", "{}", "()", "（）", "【】", "**")
    )
)
_PROSODY = re.compile(r"(?<=[\u3400-\u9fff”’》）])#[1-4](?!\d)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_SENTENCE_START = re.compile(rf"(?:\A|[.!?…。！？।؟\n\])）{_GAP}])[\"'”’» ]*\Z")


def spoken(text: str) -> str:
    """The text without its markup. One that has none comes back unchanged."""
    if not _SIGN_OF_MARKUP.search(text):
        return text
    bare = _CERTAIN.sub(_GAP, text)
    bare = _ALIAS.sub(lambda match: match[1] or match[2] or "", bare)
    bare = _LINK.sub(r"\1", bare)
    closed = set(re.findall(r"</(\w+)>", bare))
    bare = _ELEMENT.sub(lambda match: _without_element(match, closed), bare)
    bare = _without_bracketed_tags(bare)
    # Mandarin TTS corpora mark every prosodic boundary, and the last with #4. One alone is a number.
    if len(boundaries := _PROSODY.findall(bare)) > 1 or "#4" in boundaries:
        bare = _PROSODY.sub("", bare)
    bare = _ENTITY.sub(lambda match: html.unescape(match[0]), bare)
    return text if bare == text else re.sub(rf"[\s{_GAP}]+", _close_gap, bare).strip()


def answer_in(reply: str) -> str:
    """A model's reply without its reasoning, which names wrong answers on its way to one."""
    answer = reply.replace(WORD_START, " ")
    if "<" in answer or "[" in answer or "◁" in answer:
        for pattern in _REASONING:
            answer = pattern.sub("\n", answer)
    return reply if answer == reply else answer.strip()


def has_markup(text: str) -> bool:
    return spoken(text) != text


def markup_step(keep: bool) -> Callable[[str], str]:
    return str if keep else spoken


def with_markup_step(recipe: Recipe, keep: bool) -> Recipe:
    """Keeping markup is doing nothing, so it adds no setting."""
    if keep:
        return Recipe(recipe.settings, f"{recipe.description}; markup kept")
    return Recipe(
        {**recipe.settings, "markup": f"removed, rule {_VERSION}"}, f"{recipe.description}; markup removed"
    )


def markup_note(counts: dict[str, int], *, kept: bool) -> str:
    """One sentence, from the number of texts of each kind that had markup. Empty if none had."""
    had = " and ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count)
    if not had:
        return ""
    return f"Markup was kept in {had}, and counts as speech." if kept else f"Markup was removed from {had}."


def _without_element(match: re.Match[str], closed: set[str]) -> str:
    closing, name, attributes, empty = match.groups()
    # A title can stand in angle brackets where a script has no capitals, and so can a key's name.
    is_word = name.lower() == name.upper() or known.KEY.fullmatch(name.lower())
    if is_word and not (closing or attributes or empty or name in closed):
        return match[0]
    abuts_next = closing and re.match(r"<\w", match.string[match.end() : match.end() + 2])
    follows_stop = match.string.endswith((".", ",", "!", "?", ";", ":"), 0, match.start()) and not closing
    return "" if _INLINE.fullmatch(name.lower()) and not (abuts_next or follows_stop) else _GAP


def _without_bracketed_tags(text: str) -> str:
    kept, start, position = [], 0, 0
    while match := _BRACKETED.search(text, position):
        before, after = text[max(match.start() - 8, 0) : match.start()], text[match.end() : match.end() + 8]
        if _is_tag(match[0], before, after):
            kept += [text[start : match.start()], _GAP]
            is_label = after.startswith(":") and _SENTENCE_START.search(before)
            start = position = match.end() + bool(is_label)
        else:  # it may still hold one
            position = match.start() + 1
    return "".join([*kept, text[start:]])


def _is_tag(bracketed: str, before: str, after: str) -> bool:
    opening, inner = bracketed[0], bracketed[1:-1].strip()
    words = re.split(r"[\s_,:=-]+", re.sub(r"[ :=][\d.]+ ?(?:m?s|sec\w*)?\Z", "", inner.lower()))
    if not all(word and all(unicodedata.category(c)[0] in "LMN" for c in word) for word in words):
        return False
    named = [word for word in words if not known.MODIFIER.fullmatch(word)]
    only_sounds = bool(named) and all(map(known.SOUND_OR_MANNER.fullmatch, named))
    if opening in "[［":
        return only_sounds or _is_square_tag(inner, words, before, after)
    if opening == "{":
        return only_sounds or bool(re.fullmatch("[A-Z_]{2,}", inner))
    if opening == "<":
        return only_sounds and inner == bracketed[1:-1]
    # Round brackets and asterisks mostly hold speech: "her hobby (music)".
    is_gloss = inner.istitle() and inner.endswith("ing")  # "Vocal Music (Singing)"
    is_vocal = any(map(known.VOCAL.fullmatch, named)) and not is_gloss
    return only_sounds and (is_vocal or bool(_SENTENCE_START.search(before)))


def _is_square_tag(inner: str, words: list[str], before: str, after: str) -> bool:
    """Tools take any word as a tag in square brackets, so here it is speech that must show itself."""
    if not inner[0].isalpha() or known.EDITORIAL.fullmatch(words[0]):
        return False
    if "_" in inner or any(map(known.SOUND_OR_MANNER.fullmatch, words)):
        return len(words) <= 6
    opens_sentence = bool(_SENTENCE_START.search(before))
    if re.search(f"[{_UNSPACED}]", inner):
        return len(inner) <= 4
    if re.search(r"\s", inner):
        follows = after.lstrip()[:1]
        return opens_sentence and (inner[0].islower() or inner.isupper()) and not follows.islower()
    in_a_word = any(c.lower() != c.upper() for c in before[-1:] + after[:1])  # walk[ed], list[index]
    is_name = inner.isalpha() and inner.istitle() and (not opens_sentence or after.lstrip()[:1].islower())
    follows_article = re.search(r"\b(?:the|an?) \Z", before.lower())
    return len(inner) > 1 and (inner.isupper() or not (in_a_word or is_name or follows_article))


def _close_gap(match: re.Match[str]) -> str:
    if _GAP not in match[0]:
        return match[0]
    left, *_, right = match[0].split(_GAP)
    before, after = (
        match.string[match.start() - 1 : match.start()],
        match.string[match.end() : match.end() + 2],
    )
    if "\n" in match[0]:
        return "\n"
    if right:
        return " "
    if re.match(r"[,.;:!?…)\]”»。，、！？；：）](?!\d)", after):
        return ""
    return " " if left or not re.search(f"[{_UNSPACED}(“«]", before + after[:1]) else ""
