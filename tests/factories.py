"""Small studies for tests, made from tones."""

import zlib

import numpy as np

from annotation.audio_store import store_sound
from annotation.models import Item, Output, System
from annotation.studies.lifecycle import create_study
from autometrics.audio.sound import Sound


def tone(hertz=440.0, seconds=0.5, rate=16000, amplitude=0.3):
    time = np.arange(round(seconds * rate)) / rate
    return Sound((amplitude * np.sin(2 * np.pi * hertz * time)).astype(np.float32), rate)


def make_study(
    name="Voices", *, systems=("alpha", "beta"), items=3, language="en", seconds=0.5, prompts=False, **fields
):
    """A study in which every system has a distinct tone for every item."""
    study = create_study(name=name, language=language, **fields)
    made = [
        Item.objects.create(study=study, key=f"utt{n}", text=f"Sentence number {n}.", language=language)
        for n in range(items)
    ]
    if prompts:
        study.items.update(prompt_audio=store_sound(tone(150, seconds)))
    for system_name in systems:
        system = System.objects.create(study=study, name=system_name)
        for item in made:
            hertz = 200 + zlib.crc32(f"{system_name}/{item.key}".encode()) % 60000 / 100
            audio = store_sound(tone(hertz, seconds))
            Output.objects.create(system=system, item=item, audio=audio, file_name=f"{item.key}.wav")
    return study
