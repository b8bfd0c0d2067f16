"""Chinese as it is spoken: one set of characters, and numerals, times, dates and money spelt out."""

import re

from autometrics.text.ways_to_read import CLOSE, either

_HAN = "\u3400-\u9fff\U00020000-\U000323af"
_SPACE_IN_A_PHRASE = re.compile(rf"(?<=[{_HAN}\d]) (?=[{_HAN}])|(?<=[{_HAN}]) (?=\d)")
# 著 is 着 in simplified text, except where it is read zhù: surely, or perhaps (论著, but 讨论著).
_SURELY_ZHU = re.compile("(?<=[显卓昭土名原专巨拙])著|著(?=名(?![字牌片单著为叫])|作(?![业文品战])|称)")
_PERHAPS_ZHU = re.compile("(?<=[编论合译遗新所知撰较颇])著|著(?=[名作述者书有录文于])")
_MISSED_VARIANTS = {"甚么": "什么", "家俱": "家具", "哪咤": "哪吒"}
_MISSED_VARIANTS |= dict(zip("擡幷搧箚谿逕", "抬并扇札溪径", strict=True))
_SAME_NUMBER = str.maketrans("〇两幺", "零二一")
_DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")
# Longer runs with no separators are telephone numbers and codes, which are read digit by digit.
LONGEST_AMOUNT = 9

_DATE = re.compile(r"(?<![\d-])([12]\d{3})([-/.])(0?[1-9]|1[0-2])\2(0?[1-9]|[12]\d|3[01])(?!\d)([日号]?)")
_MONTH = re.compile(r"(?<![\d/-])((?:19|20)\d\d)[-/](0[1-9]|1[0-2])(?![\d/年-])")
_YEARS = re.compile(r"(?<![\d.])(\d{4})(?:[-–—~]|([至到]))(?=\d{4}年)")
_TIME = re.compile(r"(?<![\d.])(?<!\d:)([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!:?\d)")
_OF_A_MATCH = re.compile("[胜赢输败]|领先|落后|战平")
_PARTS_OF_AN_HOUR = {15: "一刻", 30: "半", 45: "三刻"}
_MONEY = re.compile(
    r"(?:(¥|\brmb|\bcny|[$€£]) ?)?(?<![\d.])(\d+)(?:\.(\d+))?([百千万亿]*)([美欧]?元|块钱?|英镑|¥)?", re.ASCII
)
_CURRENCIES = {"$": "美元", "€": "欧元", "£": "英镑"}
_TO = ("到", "至")
_MINUS = either("负", "零下")
_NEGATIVE_SHARE = re.compile(rf"{_MINUS}([\d.]+)%")
# A dash after these joins a range (3月-5月) or is part of a model's name (歼-20).
_JOINED = re.compile(
    r"(?:[\d一二三四五六七八九十][年月日号点时分秒岁]|[歼轰运直苏图米]|波音|东风|[a-z%°—-])\Z"
)


def simplified(text: str) -> str:
    """Changes characters, and unlike the seed normaliser's conversion never swaps regional words."""
    from zhconv import convert

    # Conversion goes by phrases, which spaces would hide: 乾 is 干, but not in 乾隆.
    text = _SPACE_IN_A_PHRASE.sub("", " ".join(text.split()))
    # The tables take 么 for Taiwan's 幺, and would spoil 这么半天.
    plain = "么".join(convert(part, "zh-hans") for part in text.split("么"))
    for variant, usual in _MISSED_VARIANTS.items():
        plain = plain.replace(variant, usual)

    def particle(match: re.Match[str]) -> str:
        # The regional tables know the verbs that take the particle, as in 穿著名牌.
        with_verb = plain[max(match.start() - 1, 0) : match.end()]
        if _SURELY_ZHU.match(plain, match.start()):
            return "著" if "著" in convert(with_verb, "zh-cn") else either("着", "著")
        return either("著", "着") if _PERHAPS_ZHU.match(plain, match.start()) else "着"

    return re.sub("著", particle, plain)


def chinese_readings(text: str) -> str:
    """Takes lower-case text with no separators between thousands."""
    if re.search("[0-9]", text):
        import cn2an

        text = re.sub(r"(?<=\d) +(?=[年%])", "", text)
        text = _YEARS.sub(lambda span: f"{span[1].translate(_DIGITS)}{span[2] or either(' ', *_TO)}", text)
        text = _DATE.sub(_date, text)
        text = _MONTH.sub(lambda month: f"{month[1]}年{int(month[2])}月", text)
        text = _TIME.sub(_time, text.replace("∶", ":"))
        text = re.sub(r"(?<=\d) ?: ?(?=\d)", either(" ", "比"), text)
        text = _MONEY.sub(_money, re.sub("[-−‐‒–—~〜](?= ?[-−¥$€£]?\\d)", _dash, text))
        text = _NEGATIVE_SHARE.sub(lambda share: either(f"负{share[1]}%", f"百分之负{share[1]}"), text)
        text = re.sub(r"(?<=\d) ?°(c?)", lambda sign: either("摄氏度", "度") if sign[1] else "度", text)
        spoken_singly = rf"(?<![\d.])(?:0\d+(?![\d月日号分])|\d{{{LONGEST_AMOUNT + 1},}}|\d{{4}}(?=年))"
        text = re.sub(spoken_singly, lambda match: match[0].translate(_DIGITS), text)
        # Any other number of years is a span, which cn2an would read digit by digit like a date.
        text = cn2an.transform(re.sub(r"(?<=\d)年", " 年", text), "an2cn")
    return text.translate(_SAME_NUMBER)


def _date(match: re.Match[str]) -> str:
    year, _, month, day, unit = match.groups()
    return f"{year}年{int(month)}月{int(day)}{unit or either('日', '号')}"


def _time(match: re.Match[str]) -> str:
    hour, minute = int(match[1]), int(match[2])
    if re.search("比[分例率]|之比", match.string[max(match.start() - 5, 0) : match.start()]):
        return match[0]
    minutes = f"{either('零', '') if 0 < minute < 10 else ''}{minute}"
    if match[3] and (second := int(match[3])):
        seconds = f"{either('零', '') if second < 10 else ''}{second}"
        return f"{hour}{either('点', '时', '小时')}{minutes}分{seconds}秒"
    if minute:
        past = either(f"{minutes}分", minutes, _PARTS_OF_AN_HOUR.get(minute, minutes))
    else:
        past = either("", "整", "钟", "零分")
    time = f"{hour}{either('点', '时')}{past}"
    is_match = _OF_A_MATCH.search(match.string, match.start() - 12, match.end() + 12)
    return either(time, f"{hour}比{minute}") if is_match and not match[3] else time


def _dash(match: re.Match[str]) -> str:
    before, after = match.string[max(match.start() - 3, 0) : match.start()], match.string[match.end() :][:12]
    last = before.rstrip()[-1:]
    follows_number = last.isdigit() or last == CLOSE
    if match[0] == "−":
        return either("减", "减去", *_TO) if follows_number else _MINUS
    if follows_number:
        is_sum = re.match(r" ?[\d.]+ ?(?:=|等于)", after)
        return either("减", "减去") if is_sum else either(" ", *_TO, "比", "杠")
    repeats_unit = last.isalpha() and re.match(rf" ?[\d.]+{last}", after)
    if match[0] in "~〜" or repeats_unit or after[0] in "-−":
        return either(" ", *_TO)
    if _JOINED.search(before):
        return either(_MINUS, " ", *_TO) if re.match(r"[\d.]+[度°]", after) else either(" ", *_TO, "杠")
    return either(" ", _MINUS) if match[0] == "—" or after[0] == " " else _MINUS


def _money(match: re.Match[str]) -> str:
    sign, whole, decimals, scale, unit = (part or "" for part in match.groups())
    if not (sign or unit == "¥" or (decimals and unit in ("元", "块"))):
        return match[0]
    yuan = unit if unit in ("元", "块", "块钱") else either("元", "块", "块钱")
    name = _CURRENCIES.get(sign) or (unit if unit[:1] in ("美", "欧", "英") else yuan)
    amounts = [f"{whole}.{decimals}".rstrip("0").rstrip("."), f"{whole}.{decimals}"] if decimals else [whole]
    readings = [f"{amount}{scale}{name}" for amount in amounts]
    if name == yuan and not scale and len(decimals) <= 2 and decimals.strip("0"):
        jiao, fen = decimals[0], decimals[1:] or "0"
        change = either("零", "") if jiao == "0" else jiao + either("角", "毛", *[""] * (fen == "0"))
        change += "" if fen == "0" else fen + either("分", "")
        readings.append(("" if whole == "0" else whole + either("元", "块")) + change + either("", "钱"))
    return either(*readings)
