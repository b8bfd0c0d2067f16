import inspect

import pytest

from autometrics.options import Options
from evalsite.cli import model_options as flags


def _command():
    calls = []

    @flags.takes("asr", "rubric", "judge_repeats")
    def command(batch: str, options: Options = flags.DEFAULTS, as_json: bool = False) -> None:
        calls.append((batch, options, as_json))

    return command, calls


def test_flags_stand_where_the_options_parameter_does_and_arrive_as_one_object():
    command, calls = _command()
    command("a", "tiny", None, 3, True)
    command("b", judge_repeats=2)
    assert list(inspect.signature(command).parameters) == [
        "batch",
        "asr",
        "rubric",
        "judge_repeats",
        "as_json",
    ]
    assert calls == [
        ("a", Options(asr="tiny", judge_repeats=3), True),
        ("b", Options(judge_repeats=2), False),
    ]


def test_a_flag_that_the_command_does_not_take_is_refused():
    command, _ = _command()
    with pytest.raises(TypeError, match="speaker"):
        command("a", speaker="wavlm")
