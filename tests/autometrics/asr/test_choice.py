import pytest

from autometrics.toolkit import choose_recogniser

SEACO = "iic/speech_seaco_paraformer_large_asr_nat-zh-cn-16k-common-vocab8404-pytorch"


@pytest.mark.parametrize(
    ("asr", "asr_zh", "variable", "variable_zh", "english", "mandarin"),
    [
        ("", "", "", "", "openai/whisper-large-v3", SEACO),
        ("", "", "c", "", "c", "c"),
        ("", "", "", "d", "openai/whisper-large-v3", "d"),
        ("", "", "c", "d", "c", "d"),
        ("a", " ", "c", "d", "a", "a"),
        ("a", "b", "c", "d", "a", "b"),
    ],
)
def test_options_beat_the_environment_which_beats_the_protocol(
    monkeypatch, asr, asr_zh, variable, variable_zh, english, mandarin
):
    monkeypatch.setenv("EARWITNESS_ASR", variable)
    monkeypatch.setenv("EARWITNESS_ASR_ZH", variable_zh)
    assert [choose_recogniser(asr, language, asr_zh) for language in ("en", "zh")] == [english, mandarin]
