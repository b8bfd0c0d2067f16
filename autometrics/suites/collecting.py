"""Collecting a model's replies to a suite, in a folder that holds one model and one set of inputs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from autometrics.audio.containers import AudioError
from autometrics.audio.sound import Sound, file_hash
from autometrics.calling import Attempts, RequestError
from autometrics.calling.chat import ChatModel, Request
from autometrics.calling.collecting import NEW_FOLDER, Collected, Job, Record, ReplyLog, holding
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.storing import write_whole
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.suites.responses import RESPONSES, audio_fingerprint, reply_name

_SETTINGS = "run.json"
_NAMED = 5


class RunFolder(ReplyLog):
    def __init__(self, path: Path, suite: Suite) -> None:
        super().__init__(path / RESPONSES)
        self.suite, self._hash_of = suite, cache(file_hash)

    def waiting(self, items: Sequence[BenchItem]) -> list[BenchItem]:
        """Those with no reply yet. Raises InputError if any lacks its audio."""
        waiting = [item for item in items if not self.has_reply(item.key)]
        needing = [item for item in waiting if not self._is_text_only(item)]
        if missing := [item for item in needing if not (item.audio and item.audio.is_file())]:
            start = f"Nothing was sent: audio is missing for {len(missing):,} of {len(needing):,} items."
            lines = [f"  {item.key}: {item.audio or 'the data names no file'}" for item in missing[:_NAMED]]
            if len(missing) > _NAMED:
                lines.append(f"  and {len(missing) - _NAMED:,} more")
            cure = "Put the files there, or speak a set that is only text with `earwitness bench build`."
            raise InputError("\n".join([start, *lines, cure]))
        return waiting

    def inputs(self, item: BenchItem) -> dict[str, str]:
        """Fingerprints of what the item sends, by which a later run knows it for the same."""
        inputs = {"prompt": fingerprint(*self.suite.prompt(item))}
        if audio := audio_fingerprint(item, self._hash_of):
            inputs["audio"] = audio
        return inputs

    def check_inputs(self, items: Mapping[str, BenchItem]) -> None:
        for key in filter(self.has_reply, self.records):
            if key not in items:
                fault = f"{self.folder} holds a reply to {key}, which is not in this data set"
                raise InputError(f"{fault}. {NEW_FOLDER}")
            sent = self.records[key].get("inputs") or {}
            for part, now in self.inputs(items[key]).items():
                if sent.get(part) != now:
                    fault = f"The {part} of {key} has changed since its reply in {self.folder}"
                    raise InputError(f"{fault}. {NEW_FOLDER}")

    def job(self, item: BenchItem, model: ChatModel, *, speech: bool) -> Job:
        def ask(attempts: Attempts) -> tuple[Record, Sound | None]:
            try:
                sound = item.sound() if item.audio else None
            except AudioError as error:
                raise RequestError(f"Not sent: {item.audio} {error}.") from None
            prompt, inputs = self.suite.prompt(item), self.inputs(item)
            request = Request(sound=sound, system=prompt.system, text=prompt.text, wants_speech=speech)
            answer = model.ask(request, attempts)
            record = {"text": answer.text, "refusal": answer.refusal, **answer.details, "inputs": inputs}
            return {**record, "latency_seconds": round(answer.seconds, 3)}, answer.sound

        return Job(item.key, {"text": ""}, ask, reply_name(item))

    def _is_text_only(self, item: BenchItem) -> bool:
        return not item.audio and bool(item.question) and item.question in self.suite.prompt(item).text


def reply_figures(done: Collected, records: Sequence[Record]) -> dict[str, Any]:
    answered = [record for record in records if not record.get("refusal")]
    seconds = [record["latency_seconds"] for record in records if "latency_seconds" in record]
    median, slow = np.percentile(seconds, [50, 95]).round(3).tolist() if seconds else (None, None)
    return {
        "items": len(records) + done["failed"] + done["not_sent"],
        **done,
        "refused": len(records) - len(answered),
        "empty": sum(not (record["audio"] or record["text"].strip()) for record in answered),
        "text_only": sum(bool(record["text"].strip()) and not record["audio"] for record in answered),
        "cut_off": sum(record.get("finish_reason") == "length" for record in records),
        "latency_seconds": {"median": median, "p95": slow},
    }


@contextmanager
def open_run(
    path: Path, suite: Suite, items: Sequence[BenchItem], settings: Mapping[str, Any]
) -> Iterator[RunFolder]:
    """Holds the folder until the block ends. `items` is the whole data set, whatever part of it is sent."""
    owners: dict[str, str] = {}
    for item in items:
        # Some file systems ignore case.
        if (owner := owners.setdefault(reply_name(item).casefold(), item.key)) != item.key:
            raise InputError(f"The replies to {owner} and {item.key} would share a file. Rename one of them.")
    if not (path / _SETTINGS).exists() and any((path / name).exists() for name in (RESPONSES, "audio")):
        raise InputError(f"{path} holds audio or responses that were not collected into it. {NEW_FOLDER}")
    with holding(path):
        folder, wanted = RunFolder(path, suite), {"suite": suite.key, **settings}
        # Until there is a reply nothing can be mixed, so a mistyped model may be put right.
        if any(map(folder.has_reply, folder.records)):
            _check_settings(path, wanted)
            folder.check_inputs({item.key: item for item in items})
        write_whole(path / _SETTINGS, [json.dumps(wanted, indent=2), "\n"])
        yield folder


def _check_settings(path: Path, wanted: Mapping[str, Any]) -> None:
    file = path / _SETTINGS
    try:
        stored = dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise InputError(f"{file} is damaged, so the model is unknown. {NEW_FOLDER}") from None
    # Earlier releases kept no hash, so such a folder takes that of the file as it is now.
    hashes = {each.get("function_sha256") for each in (stored, wanted)} - {None}
    if len(hashes) > 1 and stored.get("function") == wanted.get("function"):
        raise InputError(
            f"The file of {wanted['function']} has changed since the replies in {path} were collected. "
            f"{NEW_FOLDER} If the change cannot alter a reply, delete 'function_sha256' from {file}."
        )
    for name in {**stored, **wanted}:
        if name == "function_sha256" and len(hashes) == 1:
            continue
        if stored.get(name) != wanted.get(name) and (name != "voice" or wanted.get("speech", True)):
            was, now = (json.dumps(each.get(name), ensure_ascii=False) for each in (stored, wanted))
            moved = f" If the same model has only moved, change '{name}' in {file}."
            raise InputError(
                f"{path} holds replies collected with {name} {was}, not {now}. {NEW_FOLDER}"
                + (moved if name in ("url", "function") and name in stored and name in wanted else "")
            )
