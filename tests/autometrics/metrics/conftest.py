import pytest
import soundfile

from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.options import Options
from autometrics.samples import AudioFile, Sample
from autometrics.scoring.engine import score_chunk
from autometrics.toolkit import Toolkit


@pytest.fixture
def cache(tmp_path):
    opened = Cache(tmp_path / "cache.sqlite3")
    yield opened


@pytest.fixture
def score(cache, tmp_path_factory):
    """One outcome. Audio is a path or a Sound."""

    def stored(audio):
        if hasattr(audio, "samples"):
            path = tmp_path_factory.mktemp("clip") / "clip.wav"
            # Not float: libsndfile stamps those with the time, which would change the file's hash.
            soundfile.write(path, audio.samples, audio.rate, subtype="PCM_32")
            return AudioFile(path)
        return audio and AudioFile(audio)

    def run(key, audio, prompt=None, *, speaker="", language="en", **fields):
        [metric], toolkit = find_metrics([key]), Toolkit(cache, Options(speaker=str(speaker)))
        sample = Sample(language=language, audio=stored(audio), prompt_audio=stored(prompt), **fields)
        return score_chunk(metric, metric.recipe(language, toolkit), [sample], toolkit)[0]

    return run
