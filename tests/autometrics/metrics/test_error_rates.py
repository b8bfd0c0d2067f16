import pytest

from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.metrics.error_rates import WordErrorRate
from autometrics.options import Options
from autometrics.samples import AudioFile, Sample
from autometrics.scoring.engine import score_chunk
from autometrics.toolkit import Toolkit
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser


@pytest.fixture
def score(tmp_path):
    (tmp_path / "clip.wav").write_bytes(tone().to_wav())

    def run(*texts, **options):
        metric, audio = WordErrorRate(), AudioFile(tmp_path / "clip.wav")
        samples = [Sample(language="en", text=text, audio=audio) for text in texts]
        toolkit = Toolkit(Cache(tmp_path / "cache"), Options(**options))
        return score_chunk(metric, metric.recipe("en", toolkit), samples, toolkit)

    return run


def test_a_new_normaliser_reuses_the_transcript(score, monkeypatch):
    recogniser = ScriptedRecogniser(monkeypatch, lambda sound: "3 cats")
    assert score("Three cats.")[0].value == 50
    assert score("Three cats.", normaliser="lenient")[0].value == 0
    assert recogniser.calls == 1


def test_only_rates_over_100_are_flagged_and_they_stay_in_the_mean(score, monkeypatch):
    recogniser = ScriptedRecogniser(monkeypatch, lambda sound: "no no no no")
    measurements = score("yes", "a b c d")
    summary = WordErrorRate().estimate(measurements)
    assert [measurement.details["runaway"] for measurement in measurements] == [True, False]
    assert (summary.mean, summary.totals["runaway"], recogniser.calls) == (250, 1, 1)


def test_a_text_that_the_normaliser_empties_fails_clearly(score, monkeypatch):
    ScriptedRecogniser(monkeypatch)
    assert "no text" in score("♪", normaliser="lenient")[0].reason


@pytest.mark.parametrize(("option", "choices"), [("normaliser", "seed, lenient"), ("precision", "float32")])
def test_an_unknown_choice_lists_the_known_ones(score, option, choices):
    with pytest.raises(InputError, match=f"no {option} 'odd'. Choose from: {choices}"):
        score("text", **{option: "odd"})
