import subprocess
import sys

import numpy as np
import pytest

from autometrics.audio.sound import Sound
from autometrics.metrics.acoustics import Clipping, Duration, SpeakingRate
from autometrics.metrics.predicted_quality import Dnsmos
from autometrics.metrics.voices import SpeakerSimilarity
from autometrics.samples import Measurement
from tests.factories import tone

SILENCE = tone(amplitude=0)
PADDED = Sound(np.pad(tone(seconds=2).samples, 8000), 16000)


@pytest.mark.parametrize(
    ("metric", "values", "ends"),
    [
        (Duration, (1, 5), (0, 28.41)),
        (SpeakingRate, (1, 5), (0, 28.41)),
        (Clipping, (0, 90), (0, 100)),
        (SpeakerSimilarity, (0.2, 0.9), (-1, 1)),
        (Dnsmos, (2, 4), (1, 5)),
        (Dnsmos, (0.9, 0.98), (0.94, 1.45)),
    ],
)
def test_an_interval_stops_at_what_the_metric_can_be(metric, values, ends):
    summary = metric().estimate([Measurement(value) for value in values])
    assert (summary.low, summary.high) == pytest.approx(ends, abs=0.01)


def test_duration_includes_silence(score):
    assert score("duration", PADDED).value == 3


@pytest.mark.parametrize(
    ("text", "language", "rate"), [("Well — it's nine o'clock.", "en", 2), ("今天，天气好。", "zh", 2.5)]
)
def test_speaking_rate_leaves_out_punctuation_and_the_silent_ends(score, text, language, rate):
    assert score("speaking_rate", PADDED, text=text, language=language).value == pytest.approx(rate)


def test_speaking_rate_counts_no_tag_as_a_word(score):
    assert score("speaking_rate", PADDED, text="[sighs] Not <break/> again").value == pytest.approx(1)


def test_a_full_scale_997_hz_tone_has_the_loudness_that_the_standard_states(score):
    assert score("loudness", tone(997, 3, 48000, amplitude=1)).value == pytest.approx(-3.01, abs=0.1)


def test_clipping_counts_flat_tops_and_not_a_peak_that_touches_full_scale(score):
    overdriven = Sound(np.clip(tone(101, amplitude=2).samples, -1, 1), 16000)
    # A sine spends two thirds of its time beyond half its amplitude.
    assert score("clipping", overdriven).value == pytest.approx(66.7, abs=0.5)
    assert score("clipping", tone(1000, amplitude=1)).value == 0


@pytest.mark.parametrize(
    ("key", "audio", "text", "reason"),
    [
        ("loudness", SILENCE, "", "silent"),
        ("loudness", tone(seconds=0.2), "", "0.4 s"),
        ("speaking_rate", SILENCE, "Hello", "silent"),
        ("speaking_rate", tone(), "…", "no text"),
        ("duration", None, "", "no audio"),
    ],
)
def test_what_cannot_be_measured_says_why(score, key, audio, text, reason):
    assert reason in score(key, audio, text=text).reason


def test_listing_the_metrics_imports_no_model_library():
    code = "import sys, autometrics.metrics as m; m.all_metrics(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "autometrics.metrics.predicted_quality" in loaded
    assert not loaded & {"torch", "transformers", "librosa", "onnxruntime"}
