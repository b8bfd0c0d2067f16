"""Sets that start as text, a user's or a language model's: speaking them, and writing our plain table."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from autometrics.audio.sound import without_clipping
from autometrics.building import NewSet
from autometrics.building.mixing import LONGEST_SECONDS, RATE
from autometrics.cache import Cache
from autometrics.calling import RequestError
from autometrics.calling.chat import TextClient
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.suites.data import BenchItem
from autometrics.text.languages import language_code, language_name
from autometrics.text.markup import answer_in

_TOPICS = ("travel", "food", "work", "health", "family", "shopping", "school", "weather", "science", "sport")
_PER_REQUEST = 5
_MAX_TOKENS = 8000  # a reasoning model's thinking counts too
_USELESS_IN_A_ROW = 4
_LONGEST_SENTENCE = 400
# The commonest failure is an answer in English, which these languages' own letters show up.
_SCRIPTS = {
    "zh": "\u4e00-\u9fff",
    "yue": "\u4e00-\u9fff",
    "ja": "\u3040-\u30ff",
    "ko": "\uac00-\ud7af",
    "ru": "\u0400-\u04ff",
    "uk": "\u0400-\u04ff",
    "ar": "\u0600-\u06ff",
    "hi": "\u0900-\u097f",
    "th": "\u0e00-\u0e7f",
}
_PROMPT = """You are writing a test of speech translation from {source} into {target}.
Write {count} different sentences in {source} on the topic of {topic}, as a person would say them aloud. \
Each takes 3 to 12 seconds to say and makes sense alone. Vary their grammar, and spell out numbers.
Translate each faithfully into natural {target}.
Reply with only a JSON array of objects, each with the keys "source" and "translation".
This is batch {batch} of series {seed}: avoid the most obvious sentences."""


def speak_set(new: NewSet, items: Sequence[BenchItem], source: Path) -> None:
    """`items` were read from `source`."""
    if bare := [item.key for item in items if not item.question]:
        raise InputError(f"{source} has no text to speak for these items: {', '.join(bare)}.")
    new.voices.require(map(_spoken_language, items))
    _write_items(new, items)


def _spoken_language(item: BenchItem) -> str:
    return str(item.facts.get("source_language", item.language))


def _write_items(new: NewSet, items: Sequence[BenchItem], **more: str) -> None:
    """With no voices, the set stays text. Each row also gets the columns in `more`."""
    rows, problems, long = [], [], []
    for number, item in enumerate(items, 1):
        rows.append(row := _row(item) | more)
        direction = "source_language" in row and f"{row['source_language']} to {item.language}"
        labels = {"direction": direction} if direction else {"language": item.language}
        new.count(labels | ({"category": row["category"]} if "category" in row else {}))
        if voice := new.voices.find(_spoken_language(item)):
            try:
                sound = without_clipping(voice.say(item.question).resampled(RATE))
            except InputError as error:
                problems.append(f"{item.key}: {error}")
                continue
            row |= {"audio": f"audio/{number:05}.wav", "spoken": True, "voice": voice.name}
            new.write_audio(row["audio"], sound)
            long += [item.key] * (sound.seconds > LONGEST_SECONDS)
            new.on_progress(number, len(items), "Speaking")
    if problems:
        raise InputError("\n  ".join(["Nothing was built. These items could not be spoken:", *problems]))
    new.write_json("items.jsonl", rows)
    if long:
        warning = f"These last over {LONGEST_SECONDS} s, which some models refuse, and were left whole"
        new.warnings.append(f"{warning}: {', '.join(long)}.")


def _row(item: BenchItem) -> dict[str, Any]:
    row = {
        "id": item.key,
        "question": item.question,
        "reference": item.facts.get("references") or item.reference,
        "language": item.language,
        "category": item.groups.get("category"),
        "source_language": item.facts.get("source_language"),
        "target_language": item.language if "source_language" in item.facts else None,
        "model_generated": item.model_generated,
    }
    return {column: value for column, value in row.items() if value or column == "reference"}


def directions_between(sources: Sequence[str], targets: Sequence[str]) -> list[tuple[str, str]]:
    """From each source into each other target. One entry may list several languages, with commas."""
    sides = [",".join(entries).split(",") for entries in (sources, targets)]
    codes = [dict.fromkeys(language_code(name) for name in names if name.strip()) for names in sides]
    if directions := [(source, target) for source, target in itertools.product(*codes) if source != target]:
        return directions
    raise InputError("--from and --to must name different languages, as in --from en --to zh.")


def write_translations(
    new: NewSet, directions: Sequence[tuple[str, str]], client: TextClient, *, count: int, seed: int
) -> None:
    """`count` sentences in each direction, spoken if there are voices."""
    if new.voices:
        new.voices.require(source for source, _ in directions)
    items, cache = [], Cache()
    for source, target in directions:
        for item in itertools.islice(_written(source, target, client, cache, seed), count):
            items.append(item)
            new.on_progress(len(items), count * len(directions))
    _write_items(new, items, written_by=client.endpoint.model)
    new.warnings.append(
        f"{client.endpoint.model} wrote these sentences and references, and every result will say that they "
        "are model-generated. Have a speaker of each language read them."
    )


def _written(source: str, target: str, client: TextClient, cache: Cache, seed: int) -> Iterator[BenchItem]:
    seen: set[str] = set()
    useless = 0
    for batch in itertools.count():
        topic = _TOPICS[(seed + batch) % len(_TOPICS)]
        names = {"source": language_name(source), "target": language_name(target)}
        prompt = _PROMPT.format(**names, count=_PER_REQUEST, topic=topic, batch=batch + 1, seed=seed)
        reply, is_new = _ask(prompt, client, cache)
        # Cached replies do not count, so running the command again goes on to new requests.
        useless += is_new
        for sentence, translation in _pairs(reply):
            letters = re.sub(r"\W", "", sentence.casefold())
            if letters in seen or not (_is_usable(sentence, source) and _is_usable(translation, target)):
                continue
            seen.add(letters)
            useless = 0
            yield BenchItem(
                key=f"{source}-{target}-{len(seen):04}",
                language=target,
                question=sentence,
                reference=translation,
                facts={"source_language": source},
                groups={"category": topic},
                model_generated=True,
            )
        if useless >= _USELESS_IN_A_ROW:
            raise InputError(
                f"Nothing was built: after {len(seen)} sentences from {source} to {target}, {useless} "
                f"replies in a row from {client.endpoint} held no new one (the last: {reply[:120]!r}). "
                "Run the command again to go on, or use a stronger model."
            )


def _ask(prompt: str, client: TextClient, cache: Cache) -> tuple[str, bool]:
    """The reply, and whether it took a request."""
    key = fingerprint("translation set", client.endpoint.public_url, client.endpoint.model, prompt)
    if (kept := cache.get(key)) is not None:
        return kept, False
    try:
        reply = client.complete([{"role": "user", "content": prompt}], max_tokens=_MAX_TOKENS)
    except RequestError as error:
        raise InputError(f"Nothing was built. {error} Run the command again to go on.") from None
    cache.put(key, text := reply.text or reply.refusal)
    return text, True


def _pairs(reply: str) -> Iterator[tuple[str, str]]:
    """Every whole object, even in a reply that is fenced, wrapped or cut short."""
    answer, decoder = answer_in(reply), json.JSONDecoder(strict=False)
    for brace in re.finditer(r"\{", answer):
        with suppress(ValueError, RecursionError):
            match decoder.raw_decode(answer, brace.start())[0]:
                case {"source": str(sentence), "translation": str(translation)} if sentence != translation:
                    yield " ".join(sentence.split()), " ".join(translation.split())


def _is_usable(text: str, language: str) -> bool:
    letter = f"[{_SCRIPTS[language]}]" if language in _SCRIPTS else r"[^\W\d_]"
    return len(text) <= _LONGEST_SENTENCE and bool(re.search(letter, text))
