import av
import numpy as np
import pytest
import soundfile

from autometrics.audio.decoders import read_header
from autometrics.audio.sound import Sound, TooLongError, decode, decoding_warning

RATE = 16_000
TONE = (0.4 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).astype(np.float32)
OTHER = (0.4 * np.sin(2 * np.pi * 700 * np.arange(RATE) / RATE)).astype(np.float32)


@pytest.fixture(params=["libsndfile", "ffmpeg"])
def write(request, tmp_path):
    def run(left, right):
        path, frames = tmp_path / "clip", np.stack([left, right], axis=1)
        if request.param == "libsndfile":
            soundfile.write(path, frames, RATE, format="FLAC")
            return path
        with av.open(str(path), "w", format="matroska") as container:
            stream = container.add_stream("flac", rate=RATE, layout="stereo")
            frame = av.AudioFrame.from_ndarray(frames.reshape(1, -1), format="flt", layout="stereo")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
        return path

    return run


@pytest.mark.parametrize(
    ("left", "right", "expected", "opposite"),
    [
        (TONE, -TONE, TONE, True),
        (TONE, -0.8 * TONE + 0.02 * OTHER, TONE, True),
        (TONE, TONE, TONE, False),
        (TONE, OTHER, (TONE + OTHER) / 2, False),
        (0 * TONE, TONE, TONE / 2, False),
        (TONE / 1000, -TONE / 1000, 0 * TONE, False),
    ],
)
def test_channels_are_averaged_unless_they_cancel(write, left, right, expected, opposite):
    path = write(left, right)
    assert np.abs(decode(path).samples - expected).max() < 1e-4
    assert ("opposite phase" in decoding_warning(path, read_header(path))) == opposite


def test_the_limit_counts_every_channel_and_only_the_span(write):
    path = write(TONE, TONE)
    assert decode(path, most_samples=32_000).seconds == 1
    with pytest.raises(TooLongError, match="limit of 31,999 samples"):
        decode(path, most_samples=31_999)
    part = decode(path, span=(0.3, 0.8), most_samples=16_000)
    assert np.abs(part.samples - TONE[4800:12_800]).max() < 1e-4


@pytest.mark.parametrize(
    ("rate", "length", "ending"),
    [
        (24_000, 20, [-1.00123, 0.08518, 0.97947, -0.55058, -0.53105, 0.8946]),
        (22_050, 22, [-0.40323, 0.91551, 0.32423, -1.00701, 0.17726, 0.81813]),
    ],
)
def test_resampling_for_a_model_gives_what_torchaudio_gives(rate, length, ending):
    """The values are those of torchaudio 2.11's `Resample(rate, 16000)`."""
    chirp = Sound(np.sin(np.arange(30) ** 2 / 40).astype(np.float32), rate)
    samples = chirp.resampled_as_torchaudio(16_000).samples
    assert (len(samples), samples[-6:]) == (length, pytest.approx(ending, abs=2e-5))
