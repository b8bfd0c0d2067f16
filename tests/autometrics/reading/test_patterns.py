import pytest

from autometrics.errors import InputError
from autometrics.reading.patterns import Pattern


@pytest.mark.parametrize(
    ("pattern", "text", "fields"),
    [
        ("{system}/*/gen_{item}_24k.wav", "a/b/gen_u_1_24k.WAV", {"system": "a", "item": "u_1"}),
        ("{system}/*/gen_{item}_24k.wav", "a/b/c/gen_u1_24k.wav", None),
        ("{system}_{item}", "my_model_u1", {"system": "my", "item": "model_u1"}),
        ("{system}_{item}/{system}.wav", "my_model_1/my_model.wav", {"system": "my_model", "item": "1"}),
        ("./(v1.0)+{ Item }", "(v1.0)+é", {"item": "é"}),
        ("v1.0_{item}", "v1x0_a", None),
        ("{system}\\{item}.wav", "a\\b.wav", {"system": "a", "item": "b"}),
        ("*_" * 40 + "{item}!", "_" * 250, None),
    ],
)
def test_a_field_takes_as_little_as_it_can_within_one_folder(pattern, text, fields):
    assert Pattern(pattern).match(text) == fields


def test_an_ending_is_matched_by_whole_parts():
    pattern = Pattern("{system}/{item}.wav")
    assert pattern.match_ending("https://host/audio/a/u1.wav") == {"system": "a", "item": "u1"}
    assert pattern.match_ending("u1.wav") is None


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{model}.wav", "Use {system}, {item}"), ("{item.wav", "unknown"), ("{system}{item}", "between")],
)
def test_a_malformed_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        Pattern(pattern)
