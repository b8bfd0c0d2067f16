"""Simulated raters of a CMOS or MOS test, who use the real routes and see only what a browser is sent."""

import hashlib
import io
import json
import re
import wave
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from benchmarks.browsers import Browser, Reply

_SCALE = range(1, 6)
_SECONDS_PER_ANSWER = 1.5
_REFUSED = 409
# Standard deviations, in points of the scale.
_LENIENCY = 0.4
_CLIP_EFFECT = 0.4
_NOISE = 0.7
# Below the scale, because most listeners would give such audio less than 1 if they could.
_DEGRADED_QUALITY = 0.5


@dataclass(frozen=True)
class Heard:
    """What a listener would make of a clip's sound."""

    system: str
    item: str
    asked_for: int | None
    degraded: bool


def ears() -> dict[str, Heard]:
    """Stands in for hearing: what each audio file holds, by its SHA-256."""
    from annotation.models import Clip

    rated = Clip.objects.exclude(output=None)
    rows = rated.values_list("audio", "output__system__name", "output__item__key", "answer", "variant")
    return {
        sha256: Heard(system, item, answer, variant == Clip.Variant.DEGRADED)
        for sha256, system, item, answer, variant in rows
    }


class Rater:
    skips = False

    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)
        self.skips_refused = self.skips_accepted = 0

    def score(self, audio: bytes, questions: Sequence[str]) -> list[int]:
        raise NotImplementedError


class RandomClicker(Rater):
    def score(self, audio: bytes, questions: Sequence[str]) -> list[int]:
        return self._rng.choices(_SCALE, k=len(questions))


class Skipper(RandomClicker):
    """Answers without fetching, then without waiting. Refused both times, waits and guesses."""

    skips = True


class Constant(Rater):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._value = self._rng.choice(_SCALE)

    def score(self, audio: bytes, questions: Sequence[str]) -> list[int]:
        return [self._value] * len(questions)


class Honest(Rater):
    """Hears the audio, with their own leniency and noise. `slip` is the chance of botching a check."""

    def __init__(
        self, seed: int, sounds: Mapping[str, Heard], quality: Mapping[str, float], slip: float
    ) -> None:
        super().__init__(seed)
        self._sounds, self._quality, self._slip = sounds, quality, slip
        self._leniency = self._rng.gauss(0, _LENIENCY)

    def score(self, audio: bytes, questions: Sequence[str]) -> list[int]:
        heard, slips = self._sounds[hashlib.sha256(audio).hexdigest()], self._rng.random() < self._slip
        if heard.asked_for is not None:
            wrong = [value for value in _SCALE if value != heard.asked_for]
            return [self._rng.choice(wrong) if slips else heard.asked_for] * len(questions)
        if heard.degraded:
            return [_SCALE[-1] if slips else self._felt(_DEGRADED_QUALITY) for _ in questions]
        clip_effect = Random(f"{heard.system}/{heard.item}").gauss(0, _CLIP_EFFECT)
        return [self._felt(self._quality[heard.system] + clip_effect) for _ in questions]

    def _felt(self, quality: float) -> int:
        felt = round(quality + self._leniency + self._rng.gauss(0, _NOISE))
        return min(_SCALE[-1], max(_SCALE[0], felt))


def take_test(browser: Browser, link: str, rater: Rater) -> str:
    """Go from the open link to the last page, through every sitting offered. Returns the rater's own path."""
    own = _accepted(browser.post(link, {"consent": "on"})).path
    page = _accepted(browser.post(own, {"language": "en"})).body.decode()
    while 'name="start"' in page:
        page = _accepted(browser.post(own, {"start": ""})).body.decode()
        # The page also holds the screening steps' questions, which are not asked of a clip.
        asked = page.partition('id="rating-questions"')[2].partition("</template>")[0]
        questions = re.findall(r'data-key="(\w+)"', asked)
        found = re.search(r'id="first-trial" type="application/json">(.*?)</script>', page)
        if not found:
            raise RuntimeError("The site offered a sitting and then showed no trial.")
        trial = json.loads(found[1])
        while trial:
            trial = json.loads(_accepted(_answer(browser, trial, questions, rater)).body)["next"]
        page = _accepted(browser.get(own)).body.decode()
    return own


def _answer(browser: Browser, trial: dict[str, Any], questions: Sequence[str], rater: Rater) -> Reply:
    if trial["form"] not in ("rating", "volume"):
        raise NotImplementedError(f"These raters cannot take the {trial['form']} check.")

    def send(clips: Sequence[bytes]) -> Reply:
        answers = {
            f"{slot}.{question}": value
            for slot, audio in enumerate(clips if trial["form"] == "rating" else [])
            for question, value in zip(questions, rater.score(audio, questions), strict=True)
        }
        return browser.post(trial["url"], answers, as_json=True)

    def skip() -> Reply | None:
        reply = send([b""] * len(trial["clips"]))
        rater.skips_refused += reply.status == _REFUSED
        rater.skips_accepted += reply.status != _REFUSED
        return None if reply.status == _REFUSED else reply

    if rater.skips and (reply := skip()):
        return reply
    context = filter(None, [trial["reference"], *(turn["audio"] for turn in trial["turns"])])
    audio = [_accepted(browser.get(url)).body for url in [*trial["clips"], *context]]
    if rater.skips and (reply := skip()):
        return reply
    browser.wait(sum(map(_seconds, audio)) + _SECONDS_PER_ANSWER * len(questions) * len(trial["clips"]))
    return send(audio[: len(trial["clips"])])


def _accepted(reply: Reply) -> Reply:
    if reply.status != 200:
        raise RuntimeError(f"{reply.path} answered {reply.status}: {reply.body[:300]!r}")
    return reply


def _seconds(wav: bytes) -> float:
    with wave.open(io.BytesIO(wav)) as reader:
        return float(reader.getnframes() / reader.getframerate())
