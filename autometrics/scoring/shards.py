"""Splitting a batch into even shares, for the jobs of a cluster or the GPUs of one machine."""

import logging
import os
import pickle
import re
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from autometrics.cache import Cache
from autometrics.devices import visible_gpus, worker_environment
from autometrics.errors import InputError
from autometrics.metrics import find_metrics
from autometrics.metrics.base import Metric
from autometrics.options import Options
from autometrics.reading.batches.contents import Batch
from autometrics.recipes import fingerprint
from autometrics.scoring.batch import score_batch
from autometrics.scoring.score_file import MOST_SHARDS, Shard
from autometrics.toolkit import Toolkit

_log = logging.getLogger(__name__)


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise InputError(
            f"'{text}' is not a shard. Write K/N, such as 2/8 for the second of eight. "
            f"K counts from 1 to N, and N is {MOST_SHARDS:,} at most."
        )
    return int(found[1]), int(found[2])


def describe_shard(batch: Batch, metrics: Sequence[Metric], index: int, count: int) -> Shard:
    """Takes the whole batch."""
    sizes: dict[str, dict[str, Counter[str]]] = {metric.key: defaultdict(Counter) for metric in metrics}
    for metric in metrics:
        for item in batch.items.values():
            sizes[metric.key][item.test_set][item.language] += metric.applies_to(item)
    items = sorted((key, item.language, item.text) for key, item in batch.items.items())
    run = fingerprint(items, sorted(batch.systems), sorted(sizes))[:12]
    return Shard.model_validate({"index": index, "count": count, "run": run, "sizes": sizes})


def take_shard(batch: Batch, index: int, count: int) -> Batch:
    """Deals out the items, each with all of its outputs, so that any shard compares like with like."""
    # The longest texts come first, which evens out the work too. The order of the list does not matter.
    order = sorted(
        batch.items.values(), key=lambda item: (item.test_set, item.language, -len(item.text), item.key)
    )
    keys = {item.key for item in order[index - 1 :: count]}
    return replace(
        batch,
        dialogues_in_other_shards=batch.dialogue_languages,
        items={key: item for key, item in batch.items.items() if key in keys},
        systems={
            name: {place: path for place, path in outputs.items() if place[0] in keys}
            for name, outputs in batch.systems.items()
        },
    )


def fill_cache_on_all_gpus(
    batch: Batch, metrics: Sequence[Metric], options: Options, on_progress: Callable[[int, int], object]
) -> None:
    """Score a shard on each GPU, in a process of its own. Whatever they fail at is left for the caller."""
    gpus = visible_gpus()
    keys = [metric.key for metric in metrics if metric.stage and not metric.calls_api]
    if len(gpus) < 2 or not keys:
        return
    # Not multiprocessing, which would run the caller's own script again in each process.
    command = [sys.executable, "-P", "-m", __name__]
    environments = [{**os.environ, **worker_environment(gpu, len(gpus))} for gpu in gpus]
    pipe = subprocess.PIPE
    children = [subprocess.Popen(command, env=each, stdin=pipe, stdout=pipe) for each in environments]
    counts = [(0, 0)] * len(gpus)

    def follow(place: int) -> None:
        with children[place] as child:
            assert child.stdin is not None and child.stdout is not None  # both are pipes
            pickle.dump((take_shard(batch, place + 1, len(gpus)), keys, options), child.stdin)
            child.stdin.close()
            for line in child.stdout:
                done, total = map(int, line.split())
                counts[place] = done, total
                on_progress(*map(sum, zip(*counts, strict=True)))

    with ThreadPoolExecutor(len(gpus)) as pool:
        try:
            wait([pool.submit(follow, place) for place in range(len(gpus))])
        finally:
            for child in children:
                child.kill()
    for gpu, child in zip(gpus, children, strict=True):
        if child.returncode:
            _log.warning("Warning: scoring on GPU %s stopped early. The first GPU does what is left.", gpu)


def _score_shard_from_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports Ctrl-C
    batch, keys, options = pickle.load(sys.stdin.buffer)
    # Standard output is for the counts alone, whatever a model prints.
    counts = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    score_batch(batch, find_metrics(keys), Toolkit(Cache(), options), partial(print, file=counts))


if __name__ == "__main__":
    _score_shard_from_parent()
