import weakref

import numpy as np
import pytest

from autometrics.asr.base import Recogniser, clips_per_chunk
from autometrics.audio.sound import AudioError, Sound


class SmallGpu(Recogniser):
    """Hears a clip's length in seconds, and runs out of memory above `room` clips."""

    def __init__(self, room=8, chokes_on=None):
        self.room, self.chokes_on, self.batches = room, chokes_on, []

    def recipe(self, language):
        raise NotImplementedError

    def batch_size(self):
        return 8

    def transcribe_batch(self, sounds, language, texts):
        lengths = [round(sound.seconds) for sound in sounds]
        self.batches.append(lengths)
        assert list(texts) == [f"text {length}" for length in lengths]
        if len(sounds) > self.room:
            tensor = np.zeros(1)
            self.tensor = weakref.ref(tensor)
            raise RuntimeError("no room, in a library's own words")
        if self.chokes_on in lengths:
            raise ValueError("choked")
        return [str(length) for length in lengths]


def clips(*lengths):
    return {str(n): (lambda n=n: Sound(np.zeros(n * 16000, np.float32), 16000), f"text {n}") for n in lengths}


def test_batches_are_sorted_by_length_and_long_clips_go_alone():
    gpu, given = SmallGpu(), clips(3, 9, 1, 31, 7, 5, 10, 2, 8, 4, 6)
    assert dict(gpu.transcribe_all(given, "en")) == {key: key for key in given}
    assert gpu.batches == [[31], [10, 9, 8, 7, 6, 5, 4, 3], [2, 1]]


def test_running_out_of_memory_halves_the_batch_for_good():
    gpu, given = SmallGpu(room=3), clips(*range(1, 9))
    assert dict(gpu.transcribe_all(given, "en")) == {key: key for key in given}
    list(gpu.transcribe_all(clips(1, 2, 3), "en"))
    assert [len(batch) for batch in gpu.batches] == [8, 4, 2, 2, 2, 2, 2, 1]


def test_a_clip_that_cannot_fit_alone_fails_and_its_error_holds_no_memory():
    gpu = SmallGpu(room=0)
    heard = dict(gpu.transcribe_all(clips(1, 2), "en"))
    assert ["no room" in str(error) for error in heard.values()] == [True, True]
    assert gpu.tensor() is None


def test_a_bad_clip_does_not_make_later_batches_smaller():
    gpu = SmallGpu(chokes_on=3)
    heard = dict(gpu.transcribe_all(clips(*range(1, 9)), "en"))
    assert [key for key, text in heard.items() if text != key] == ["3"]
    list(gpu.transcribe_all(clips(*range(11, 19)), "en"))
    assert len(gpu.batches[-1]) == 8


def test_a_bad_clip_fails_alone():
    def unreadable():
        raise AudioError("is damaged")

    heard = SmallGpu(chokes_on=2).transcribe_all({"bad": (unreadable, ""), **clips(1, 2, 3)}, "en")
    assert {key: str(text) for key, text in heard} == {"bad": "is damaged", "1": "1", "2": "choked", "3": "3"}


@pytest.mark.parametrize(("program", "size"), [("nvidia-smi", 64), ("other", 8)])
def test_a_gpu_machine_takes_larger_chunks(tmp_path, monkeypatch, program, size):
    (tmp_path / program).touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert clips_per_chunk() == size
