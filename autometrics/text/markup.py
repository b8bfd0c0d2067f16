"""Taking out of a text what nobody says: recognisers' control tokens, corpus tags, TTS tags and SSML."""

import html
import re
import unicodedata
from collections.abc import Callable

from autometrics.recipes import Recipe

# Raise this with any change of rule: it tells new scores from stored ones.
_VERSION = 1
# How subword-nmt and WordPiece mark a word that goes on in the next piece.
_WORD_GOES_ON = re.compile(r"(?<=\w)(?:@@ | ##)(?=[\w'])")
# Where a tag stood, until the spaces around it are settled.
_GAP = "\ufdd3"
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_CLOCK = r"\d+(?:[:.,]\d+)+s?"
_ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|“[^”<]*”|[^\s"'<>]+))"""
# Its emotions and events, once formatted.
_SENSEVOICE = "😊😔😡😰🤢😮🎼👏😀😭🤧😷❓"

_THOUGHT = r"(?:\w+:)?(?:think(?:ing)?|thought(?:s|_process)?|reason(?:ing)?|analysis|reflection|scratchpad)"
# After the usual tags come those of Kimi, Magistral, gpt-oss (also without its tokens), Gemma and Ollama.
_THOUGHT_OPENS = (
    rf"(?i:<\|?(?:(?:start|begin)_(?:of_)?)?{_THOUGHT}(?:_start| \w+=[^<>]*)?[ |]?>)|◁think▷|\[THINK\]"
    r"|<\|channel\|>analysis|(?:<\|channel>|<unused94>)thought|\AThinking\.\.\.\r?\n"
)
_THOUGHT_CLOSES = (
    rf"(?i:<\|?(?:(?:/|end_(?:of_)?){_THOUGHT}|{_THOUGHT}_end)[ |]?>)|◁/think▷|\[/THINK\]"
    r"|<\|channel\|>final<\|message\|>|assistantfinal|<channel\|>|<unused95>|\.\.\.done thinking\."
)
_REASONING = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        # Granite and Apriel open theirs with ordinary words, so only a closed one counts.
        r"\AHere(?: is|'s) my thought process:.*?Here(?: is|'s) my response:",
        r"\A.*\[BEGIN FINAL RESPONSE\]|\[END FINAL RESPONSE\]",
        f"(?:{_THOUGHT_OPENS})(?:(?!{_THOUGHT_OPENS}).)*?(?:{_THOUGHT_CLOSES})",
        rf"\A.*(?:{_THOUGHT_CLOSES})",  # a chat template opened it, in the prompt
        rf"(?:{_THOUGHT_OPENS}).*?(?=<answer>[^<]+</answer>\s*\Z|\Z)",  # the model ran out of tokens
    )
]

# One range for the emoji is searched four times as fast as a list of them.
_SIGN_OF_MARKUP = re.compile("[<\\[［{(（【*#&+!%:❓\U0001f300-\U0001f9ff]")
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

# The words by which a bracket is known for a tag, in lower case.
# What a voice does in place of speaking. Alone in brackets, these are hardly ever words to be said.
_VOCAL_WORDS = """
laugh(?:s|ed|ing|ter)? chuckl(?:es?|ing) giggl(?:es?|ing) snicker(?:s|ing)? sigh(?:s|ing)? gasp(?:s|ing)?
cough(?:s|ing)? sneez(?:es?|ing) sniff(?:s|ing|les?|ling)? snort(?:s|ing)? groan(?:s|ing)? grunt(?:s|ing)?
moan(?:s|ing)? yawn(?:s|ing)? sob(?:s|bing)? cries crying scream(?:s|ing)? shout(?:s|ing) whisper(?:s|ing)?
breath(?:s|es|ing)? (?:in|ex)hal(?:es?|ing) panting hums humming mumbl(?:es|ing) gulp(?:s|ing)? burps?
whistl(?:es|ing) sings singing scoffs hissing clucking lipsmack smack(?:s|ing)? claps clapping applause
pauses? l?break beeps? clears inaudible unintelligible indistinct crosstalk hesitation emm uhm clearing
rires? soupirs? toux applaudissements risas? suspiros? aplausos risos? risate applausi lacht lachen
gelächter seufzt seufzen hustet husten räuspern applaus beifall unverständlich gelach śmiech oklaski
gülüşmeler kahkaha alkış(?:lar)? смех смеётся смеется вздох вздыхает кашель аплодисменты неразборчиво сміх
оплески ضحك تصفيق हँसी हंसी तालियाँ 웃음 한숨 기침 박수 หัวเราะ 大?笑[声聲い]? 笑い声 [叹嘆歎][气氣息]
咳嗽?[声聲]? 咳払い 呼吸[声聲] [吸喘][气氣] 掌[声聲] 鼓掌 拍手 ため息 哼唱 清嗓子
"""
# Sounds and manners of speaking that are everyday words too.
_EVERYDAY_WORDS = """
music nois(?:e|es|y) silen(?:ce|t) static throat mn sil unk spn nsn sounds? voices? tone accent speech
speaking speaks foreign audio blank cheer(?:s|ing) rings? ringing knock(?:s|ing)? slams barking barks
footsteps thunder wind rain click(?:s|ing)? overlap(?:ping)? chatter(?:ing)? cry shout rap speaker\\d*
spk\\d* s\\d+ shh+ happy sad angry excited calm nervous confident surprised satisfied delighted scared
worried upset frustrated depressed empathetic embarrassed disgusted moved proud relaxed grateful curious
sarcastic disdainful unhappy anxious hysterical indifferent impatient guilty scornful panicked furious
reluctant keen disapproving astonished serious conciliative comforting sincere sneering hesitating yielding
painful awkward amused joyful neutral fearful confused disappointed bored hopeful interested
cheerful(?:ly)? sadly angrily happily nervously excitedly sarcastically mischievously musique bruit música
musica ruido ruído silencio musik geräusch stille muziek muzyka müzik gürültü музыка шум пауза тишина
музика موسيقى संगीत 음악 소음 잡음 音[乐樂楽] [噪杂雜雑静靜]音 噪[声聲] 停[顿頓] 呼吸 哭[声聲泣]? 沉默
高[兴興] [开開]心 生[气氣] [愤憤]怒 悲[伤傷] [惊驚][讶訝] 撒[娇嬌] 中文 英[文语]
"""
# These go with the others, as in "clears throat" and "in a hurry tone".
_MODIFIER_WORDS = """
a in no non of and vocalized clear spoken lips? long short brief quick deep(?:ly)? heavy heavily
soft(?:ly)? loud(?:ly)? quiet(?:ly)? gentle gently light(?:ly)? sharp(?:ly)? hard(?:er)? starts continues
hurry audience crowd background upbeat dramatic playing plays language door phone dog
"""
# An editor's square brackets hold such words, which are read out.
_EDITORIAL_WORDS = """
sic the a an this that these those i he she it we they you him her them us me his its their our my your who
which is are was were be been has have had do does did will would not and or but of to by for from on at as
"""
_KEYS = {"enter", "return", "esc", "escape", "tab", "ctrl", "alt", "shift", "delete", "backspace"}
_VOCAL, _SOUND_OR_MANNER, _MODIFIER, _EDITORIAL = (
    re.compile("|".join(words.split()))
    for words in (_VOCAL_WORDS, _VOCAL_WORDS + _EVERYDAY_WORDS, _MODIFIER_WORDS, _EDITORIAL_WORDS)
)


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
    answer = reply
    if any(sign in reply for sign in ("<", "[", "◁", "assistantfinal", "hinking.", "Here")):
        for pattern in _REASONING:
            answer = pattern.sub("\n", answer)
    answer = whole_words(answer)
    return reply if answer == reply else answer.strip()


def whole_words(text: str) -> str:
    """From a tokeniser's pieces, as in `▁THE ▁KET TLE`, where the marks are the spaces between words."""
    text = text.replace(" <space> ", " ▁")
    # Whisper's mark is also a capital letter in Maltese, where it opens few words and is inside none.
    if "Ġ" in text and (re.search("[a-z]Ġ", text) or 2 * text.count(" Ġ") > max(text.count(" "), 2)):
        text = "▁" + text.replace("Ġ", "▁")
    if " ▁" in text and not re.match("[A-Za-z]{2}", text):  # after a whole word, a mark is a stray one
        text = text.replace(" ", "")
    return _WORD_GOES_ON.sub("", text.replace("▁", " "))


def has_markup(text: str) -> bool:
    return spoken(text) != text


def markup_step(keep: bool) -> Callable[[str], str]:
    return str if keep else spoken


def with_markup_step(recipe: Recipe, keep: bool) -> Recipe:
    """Keeping markup is doing nothing, so it adds no setting."""
    if keep:
        return Recipe(recipe.settings, f"{recipe.description}; markup kept")
    settings = {**recipe.settings, "markup": f"removed, rule {_VERSION}"}
    return Recipe(settings, f"{recipe.description}; markup removed")


def markup_note(counts: dict[str, int], *, kept: bool) -> str:
    """One sentence, from the number of texts of each kind that had markup. Empty if none had."""
    had = " and ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count)
    if not had:
        return ""
    return f"Markup was kept in {had}, and counts as speech." if kept else f"Markup was removed from {had}."


def _without_element(match: re.Match[str], closed: set[str]) -> str:
    closing, name, attributes, empty = match.groups()
    # A title can stand in angle brackets where a script has no capitals, and so can a key's name.
    is_word = name.lower() == name.upper() or name.lower() in _KEYS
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
    named = [word for word in words if not _MODIFIER.fullmatch(word)]
    only_sounds = bool(named) and all(map(_SOUND_OR_MANNER.fullmatch, named))
    if opening in "[［":
        return only_sounds or _is_square_tag(inner, words, before, after)
    if opening == "{":
        return only_sounds or bool(re.fullmatch("[A-Z_]{2,}", inner))
    if opening == "<":
        return only_sounds and inner == bracketed[1:-1]
    # Round brackets and asterisks mostly hold speech: "her hobby (music)".
    is_gloss = inner.istitle() and inner.endswith("ing")  # "Vocal Music (Singing)"
    is_vocal = any(map(_VOCAL.fullmatch, named)) and not is_gloss
    return only_sounds and (is_vocal or bool(_SENTENCE_START.search(before)))


def _is_square_tag(inner: str, words: list[str], before: str, after: str) -> bool:
    """Tools take any word as a tag in square brackets, so here it is speech that must show itself."""
    if not inner[0].isalpha() or _EDITORIAL.fullmatch(words[0]):
        return False
    if "_" in inner or any(map(_SOUND_OR_MANNER.fullmatch, words)):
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
    before = match.string[match.start() - 1 : match.start()]
    after = match.string[match.end() : match.end() + 2]
    if "\n" in match[0]:
        return "\n"
    if right:
        return " "
    if re.match(r"[,.;:!?…)\]”»。，、！？；：）](?!\d)", after):
        return ""
    return " " if left or not re.search(f"[{_UNSPACED}(“«]", before + after[:1]) else ""
