import pytest

from autometrics.errors import InputError
from autometrics.text.placeholders import fill_placeholders, item_values

VALUES = item_values("Whisper {emotion}.", ["hard", "Emotion=sad", "情绪=开心", "speaking style=a=b", "age="])


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("Does it follow: {instruction}", "Does it follow: Whisper {emotion}."),
        ("Is it {emotion}, { EMOTION }?", "Is it sad, sad?"),
        ("听起来{情绪}吗？", "听起来开心吗？"),
        ("{speaking_style}", "a=b"),
        ('{{emotion}} {"a": {"b": 1}} {1} {}', '{emotion} {"a": {"b": 1}} {1} {}'),
    ],
)
def test_placeholders_are_filled_and_other_braces_stay(template, filled):
    assert fill_placeholders(template, VALUES) == filled


@pytest.mark.parametrize("name", ["emotoin", "hard", "age"])
def test_a_placeholder_with_no_value_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=rf"The question holds {{{name}}}.*{{emotion}}, {{instruction}}"):
        fill_placeholders(f"Is it {{{name}}}?", VALUES, source="The question")
