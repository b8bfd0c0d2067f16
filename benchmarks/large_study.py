"""Import a large archive, delete its study and undo a large import, while another connection keeps writing.

    python -m benchmarks.large_study [--systems 20] [--items 2000]

Another study's ratings lie in the same database. Fails if a write waits for over a second.
"""

import argparse
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from autometrics.audio.sound import Sound
from evalsite.startup import collect_garbage_rarely, start_django

_LONGEST_WAIT_SECONDS = 1
_CLIP_SAMPLES = 1600
_OTHER_RATINGS = 20_000


def _make_study(systems: int, items: int) -> None:
    """Every output is a different noise, with a score. One batch added all but each system's first."""
    from django.db import transaction

    from annotation.audio_store import store_sound
    from annotation.models import Item, Output, Recipe, Score
    from annotation.studies.lifecycle import create_study

    random = np.random.default_rng(1)
    with transaction.atomic():
        study = create_study(name="Large", language="en", simulated=True)
        batch = study.batches.create(status="imported", summary={"new_outputs": systems * (items - 1)})
        recipe = Recipe.objects.create(metric="cer", language="en", settings={}, description="Simulated")
        made = Item.objects.bulk_create(Item(study=study, key=f"u{n}", language="en") for n in range(items))
        for number in range(systems):
            system = study.systems.create(name=f"system{number}")
            noises = (Sound(random.random(_CLIP_SAMPLES, dtype=np.float32) - 0.5, 16_000) for _ in made)
            outputs = Output.objects.bulk_create(
                Output(
                    system=system,
                    item=item,
                    audio=store_sound(noise),
                    batch=None if item is made[0] else batch,
                )
                for item, noise in zip(made, noises, strict=True)
            )
            Score.objects.bulk_create(Score(output=output, recipe=recipe, value=0) for output in outputs)


def _make_archive(path: Path, systems: int, items: int) -> None:
    """Every output has a clip and a rating too."""
    from annotation.backups.archive import export_study
    from annotation.models import Clip, Output
    from annotation.studies.lifecycle import get_study

    _make_study(systems, items)
    test = get_study("Large").tests.create(name="All of it")
    clips = Clip.objects.bulk_create(
        Clip(test=test, output=o, item_id=o.item_id, audio_id=o.audio_id) for o in Output.objects.all()
    )
    _rate(test.pk, [clip.pk for clip in clips])
    export_study(test.study, path)


def _make_other_study() -> None:
    from annotation.studies.lifecycle import create_study

    test = create_study(name="Other", language="en", simulated=True).tests.create(name="Under way")
    _rate(test.pk, [test.clips.create().pk] * _OTHER_RATINGS)


def _rate(test_id: int, clips: list[int]) -> None:
    from django.utils import timezone

    from annotation.models import Rater, Rating, Trial

    rater, now = Rater.objects.create(test_id=test_id, number=1), timezone.now()
    sitting = rater.sittings.create(number=1, length=len(clips), started_at=now, active_at=now)
    trials = Trial.objects.bulk_create(
        Trial(sitting=sitting, position=place, stimuli=[{"clip": clip, "counted": True}], seconds=1)
        for place, clip in enumerate(clips)
    )
    Rating.objects.bulk_create(
        Rating(trial=trial, slot=0, clip_id=clip, question="naturalness", value=3, counted=True)
        for trial, clip in zip(trials, clips, strict=True)
    )


def _import(path: Path) -> None:
    from annotation.backups.archive import import_study

    import_study(path, name=path.name)


def _delete() -> None:
    from django.contrib.auth.models import User

    from annotation.backups.deletion import delete_study
    from annotation.studies.lifecycle import get_study

    delete_study(get_study("Large"), user=User(username="benchmark"))


def _undo() -> None:
    from annotation.backups.deletion import undo_import
    from annotation.studies.lifecycle import get_study

    undo_import(get_study("Large").batches.get())


def _run(home: Path, work: Callable[..., None], *arguments: object) -> tuple[float, float]:
    """In a process of its own. Returns how long it took, and the longest that a write waited."""
    os.environ.update(
        EARWITNESS_HOME=str(home), DATABASE_URL="", CELERY_BROKER_URL="", EARWITNESS_S3_BUCKET=""
    )
    with ProcessPoolExecutor(1, get_context("spawn"), collect_garbage_rarely) as pool:
        pool.submit(start_django).result()
        started, longest, task = time.monotonic(), 0.0, pool.submit(work, *arguments)
        with closing(sqlite3.connect(home / "earwitness.sqlite3", 3600, isolation_level=None)) as database:
            while not task.done():
                asked = time.monotonic()
                database.executescript("BEGIN IMMEDIATE; COMMIT")
                longest = max(longest, time.monotonic() - asked)
                time.sleep(0.02)
        task.result()
        return time.monotonic() - started, longest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", type=int, default=20)
    parser.add_argument("--items", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archive, home = Path(scratch) / "large.zip", Path(scratch) / "here"
        _run(Path(scratch) / "elsewhere", _make_archive, archive, options.systems, options.items)
        _run(home, _make_other_study)
        runs = {"Importing": _run(home, _import, archive), "Deleting": _run(home, _delete)}
        _run(home, _make_study, options.systems, options.items)
        runs["Undoing an import"] = _run(home, _undo)
    for name, (seconds, wait) in runs.items():
        print(f"{name}: {seconds:.1f} s; longest wait {wait:.2f} s, {wait / seconds:.1%} of the run")
    sys.exit(max(wait for _, wait in runs.values()) > _LONGEST_WAIT_SECONDS)


if __name__ == "__main__":
    main()
