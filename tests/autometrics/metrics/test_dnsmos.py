import pytest

from autometrics.audio.sound import Sound
from tests.conftest import ROOT
from tests.factories import tone

pytestmark = pytest.mark.slow

pytest.importorskip("speechmos")


def test_dnsmos_agrees_with_the_package_reading_the_file_itself(score):
    from speechmos import dnsmos

    clip = ROOT / "annotation/demo/batch/piper-john/dog.flac"
    found, expected = score("dnsmos", clip), dnsmos.run(str(clip), 16000)
    assert found.value == pytest.approx(expected["ovrl_mos"], abs=1e-3)
    assert found.details == pytest.approx({n: expected[f"{n}_mos"] for n in ("sig", "bak", "p808")}, abs=1e-3)


@pytest.mark.parametrize("sound", [tone(seconds=4.6, amplitude=1.5), Sound(tone().samples[1:2], 48000)])
def test_an_overdriven_clip_and_a_single_sample_get_a_low_score(score, sound):
    assert 0 < score("dnsmos", sound).value < 2.5
