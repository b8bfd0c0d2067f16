"""A run's folder while replies are collected: one process, one model and one set of inputs."""

import fcntl
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from autometrics.audio.sound import Sound
from autometrics.errors import InputError
from autometrics.recipes import fingerprint
from autometrics.storing import write_whole
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.suites.run_folder import RESPONSES, AudioFingerprints, append_record, read_log, reply_name

_SETTINGS = "run.json"
_LOCK = ".lock"
_CURE = "Name a new folder with --out."
_NAMED = 5


class RunFolder:
    """`records` has the latest line of the log for each item."""

    def __init__(self, path: Path, suite: Suite) -> None:
        self.path, self.suite = path, suite
        self.records = read_log(path / RESPONSES)
        self._fingerprints = AudioFingerprints()
        self._lock = threading.Lock()

    def has_reply(self, key: str) -> bool:
        return key in self.records and not self.records[key].get("error")

    def waiting(self, items: Sequence[BenchItem]) -> list[BenchItem]:
        """Those with no reply yet. Raises InputError if any lacks its audio."""
        waiting = [item for item in items if not self.has_reply(item.key)]
        _check_audio([item for item in waiting if not self._is_text_only(item)])
        # Items that keep failing go last, where they cannot stop the run before the others are tried.
        return sorted(waiting, key=lambda item: item.key in self.records)

    def inputs(self, item: BenchItem) -> dict[str, str]:
        """Fingerprints of what the item sends, by which a later run knows it for the same."""
        inputs = {"prompt": fingerprint(*self.suite.prompt(item))}
        if audio := self._fingerprints.of(item):
            inputs["audio"] = audio
        return inputs

    def save(self, item: BenchItem, record: Mapping[str, Any], sound: Sound | None = None) -> None:
        """The audio is written first, so that a line in the log always has its file."""
        if sound:
            write_whole(self.path / reply_name(item), [sound.to_wav()])
        whole = {"id": item.key, "text": "", "audio": reply_name(item) if sound else None, **record}
        with self._lock:
            append_record(self.path / RESPONSES, whole)
            self.records[item.key] = whole

    def _is_text_only(self, item: BenchItem) -> bool:
        return not item.audio and bool(item.question) and item.question in self.suite.prompt(item).text


@contextmanager
def open_run(
    path: Path, suite: Suite, items: Sequence[BenchItem], settings: Mapping[str, Any]
) -> Iterator[RunFolder]:
    """Holds the folder until the block ends. `items` is the whole data set, whatever part of it is sent."""
    _check_reply_names(items)
    if not (path / _SETTINGS).exists() and any((path / name).exists() for name in (RESPONSES, "audio")):
        raise InputError(f"{path} holds audio or responses that were not collected into it. {_CURE}")
    with ExitStack() as held:
        try:
            path.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context((path / _LOCK).open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is using {path}. Wait for it to end, or stop it.") from None
        except OSError as error:
            raise InputError(f"Cannot use {path} as a run's folder: {error.strerror}. {_CURE}") from None
        folder, wanted = RunFolder(path, suite), {"suite": suite.key, **settings}
        if any(map(folder.has_reply, folder.records)):
            _check_settings(path, wanted)
            _check_inputs(folder, items)
        else:  # nothing can be mixed yet, so a mistyped model may be put right
            write_whole(path / _SETTINGS, [json.dumps(wanted, indent=2), "\n"])
        yield folder


def _check_audio(items: Sequence[BenchItem]) -> None:
    missing = [item for item in items if not (item.audio and item.audio.is_file())]
    if not missing:
        return
    lines = [f"  {item.key}: {item.audio or 'the data names no file'}" for item in missing[:_NAMED]]
    if len(missing) > _NAMED:
        lines.append(f"  and {len(missing) - _NAMED:,} more")
    cure = "Put the files there, or speak a set that is only text with `earwitness bench build`."
    start = f"Nothing was sent: audio is missing for {len(missing):,} of {len(items):,} items."
    raise InputError("\n".join([start, *lines, cure]))


def _check_reply_names(items: Sequence[BenchItem]) -> None:
    owners: dict[str, str] = {}
    for item in items:
        # Some file systems ignore case.
        if (owner := owners.setdefault(reply_name(item).casefold(), item.key)) != item.key:
            raise InputError(f"The replies to {owner} and {item.key} would share a file. Rename one of them.")


def _check_settings(path: Path, wanted: Mapping[str, Any]) -> None:
    try:
        stored = dict(json.loads((path / _SETTINGS).read_bytes()))
    except (OSError, TypeError, ValueError):
        raise InputError(f"{path / _SETTINGS} is damaged, so the model is unknown. {_CURE}") from None
    for name in {**stored, **wanted}:
        if stored.get(name) != wanted.get(name) and (name != "voice" or wanted.get("speech", True)):
            was, now = (json.dumps(each.get(name), ensure_ascii=False) for each in (stored, wanted))
            moved = f" If the same model has only moved, change '{name}' in {path / _SETTINGS}."
            raise InputError(
                f"{path} holds replies collected with {name} {was}, not {now}. {_CURE}"
                + (moved if name in ("url", "function") and name in stored and name in wanted else "")
            )


def _check_inputs(folder: RunFolder, items: Sequence[BenchItem]) -> None:
    by_key = {item.key: item for item in items}
    for key in filter(folder.has_reply, folder.records):
        if key not in by_key:
            raise InputError(f"{folder.path} holds a reply to {key}, which is not in this data set. {_CURE}")
        sent = folder.records[key].get("inputs") or {}
        for part, now in folder.inputs(by_key[key]).items():
            if sent.get(part) != now:
                raise InputError(f"The {part} of {key} has changed since its reply in {folder.path}. {_CURE}")
