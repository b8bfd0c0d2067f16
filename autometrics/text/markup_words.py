"""The words by which a bracket is known for a tag. All are in lower case."""

import re

# What a voice does in place of speaking. Alone in brackets, these are hardly ever words to be said.
_VOCAL = """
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
_EVERYDAY = """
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
_MODIFIERS = """
a in no non of and vocalized clear spoken lips? long short brief quick deep(?:ly)? heavy heavily
soft(?:ly)? loud(?:ly)? quiet(?:ly)? gentle gently light(?:ly)? sharp(?:ly)? hard(?:er)? starts continues
hurry audience crowd background upbeat dramatic playing plays language door phone dog
"""
# An editor's square brackets hold such words, which are read out.
_EDITORIAL = """
sic the a an this that these those i he she it we they you him her them us me his its their our my your who
which is are was were be been has have had do does did will would not and or but of to by for from on at as
"""
_KEYS = "enter return esc escape tab ctrl alt shift delete backspace"


def _any_of(*lists: str) -> re.Pattern[str]:
    return re.compile("|".join(" ".join(lists).split()))


VOCAL = _any_of(_VOCAL)
SOUND_OR_MANNER = _any_of(_VOCAL, _EVERYDAY)
MODIFIER = _any_of(_MODIFIERS)
EDITORIAL = _any_of(_EDITORIAL)
KEY = _any_of(_KEYS)
