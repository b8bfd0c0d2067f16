"""A multilingual translation set, written by a language model."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from autometrics.building import Built, OnProgress
from autometrics.building.text_sets import Record, require_voices, write_set
from autometrics.building.voices import Voices
from autometrics.cache import Cache
from autometrics.calling import RequestError
from autometrics.calling.chat import TextClient
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.storing import whole_folder
from autometrics.text.languages import language_code, language_name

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


def directions_between(sources: Sequence[str], targets: Sequence[str]) -> list[tuple[str, str]]:
    """From each source into each other target. One entry may list several languages, with commas."""
    codes = [
        dict.fromkeys(language_code(name) for entry in side for name in entry.split(",") if name.strip())
        for side in (sources, targets)
    ]
    if directions := [(source, target) for source, target in itertools.product(*codes) if source != target]:
        return directions
    raise InputError("--from and --to must name different languages, as in --from en --to zh.")


def build_translations(
    directions: Sequence[tuple[str, str]],
    out: Path,
    client: TextClient,
    cache: Cache,
    voices: Voices,
    *,
    count: int,
    seed: int = 0,
    on_progress: OnProgress = lambda done, total: None,
) -> Built:
    """`count` sentences in each direction, spoken if there are voices. Raises InputError or ModelError."""
    with whole_folder(out) as draft:
        if voices:
            require_voices((source for source, _ in directions), voices)
        records: list[Record] = []
        total = count * len(directions)
        steps = total * 2 if voices else total
        for source, target in directions:
            for record in itertools.islice(_written(source, target, client, cache, seed), count):
                records.append(record)
                on_progress(len(records), steps)
        built = write_set(
            records, draft, voices, on_progress=lambda done, _: on_progress(total + done, steps)
        )
    built.warnings.append(
        f"{client.endpoint.model} wrote these sentences and references, and every result will say that they "
        "are model-generated. Have a speaker of each language read them."
    )
    return built


def _written(source: str, target: str, client: TextClient, cache: Cache, seed: int) -> Iterator[Record]:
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
            yield {
                "id": f"{source}-{target}-{len(seen):04}",
                "question": sentence,
                "reference": translation,
                "language": target,
                "source_language": source,
                "target_language": target,
                "category": topic,
                "model_generated": True,
                "written_by": client.endpoint.model,
            }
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
    answer = re.sub(r"(?s)<think>.*?(</think>|\Z)", "", reply)
    decoder = json.JSONDecoder(strict=False)
    for brace in re.finditer(r"\{", answer):
        with suppress(ValueError, RecursionError):
            match decoder.raw_decode(answer, brace.start())[0]:
                case {"source": str(sentence), "translation": str(translation)} if sentence != translation:
                    yield " ".join(sentence.split()), " ".join(translation.split())


def _is_usable(text: str, language: str) -> bool:
    letter = f"[{_SCRIPTS[language]}]" if language in _SCRIPTS else r"[^\W\d_]"
    return len(text) <= _LONGEST_SENTENCE and bool(re.search(letter, text))
