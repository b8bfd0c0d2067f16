import inspect
from pathlib import Path

import pytest

import earwitness
from annotation.form_parts import api_fields, form_fields, naming_fields
from annotation.imports.forms import OptionsForm
from autometrics.options import BatchOptions, Options, declared
from evalsite.cli import flags


def test_flags_arrive_as_one_object_of_each_kind():
    @flags.takes("asr", "judge_repeats", "audio", "columns")
    def command(batch: str, options: Options, reading: BatchOptions):
        return batch, options, reading

    assert command("a", asr=Path("tiny"), judge_repeats=3, audio={"x": "/w"}, columns=["id", "text"]) == (
        "a",
        Options(asr="tiny", judge_repeats=3),
        BatchOptions(audio=("x=/w",), columns="id,text"),
    )
    with pytest.raises(earwitness.Error, match="speaker"):
        command("a", speaker="wavlm")


def test_every_scoring_option_is_a_keyword_and_only_harmless_ones_are_on_pages_and_in_the_api():
    keywords = inspect.signature(earwitness.score).parameters
    assert all(option.keyword in keywords for option in declared(Options).values())
    assert list(form_fields(Options)) == list(api_fields(Options))
    assert "keep_markup" in form_fields(Options)
    assert not [name for name in form_fields(Options) if name.endswith(("url", "function"))]
    assert not {"table", "audio"} & {*form_fields(BatchOptions), *api_fields(BatchOptions)}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"asr": ["a"]}, "asr must be text or a path"),
        ({"step": "100"}, "step must be a whole number"),
        ({"judge_repeats": 0}, "from 1 to 20"),
        ({"keep_markup": "no"}, "True or False"),
        ({"table": 3}, "table must be text or a path"),
        ({"audio": {"ours": 3}}, "audio must be text or a path"),
        ({"normaliser": "kind"}, "Choose from: seed, lenient"),
        ({"metrics": 3}, "a list of names, not 3"),
        ({"batch": ["a", "b"]}, "Give a path"),
        ({"metric": "wer"}, "metric"),
    ],
)
def test_an_argument_of_the_wrong_shape_is_an_error_that_names_it(given, said):
    with pytest.raises(earwitness.Error, match=said):
        earwitness.score(**given)


def test_on_a_page_an_error_names_the_forms_fields_and_not_the_commands_flags():
    said = naming_fields("Say which with --set, or give --table. a--set.wav and --other stay.", OptionsForm())
    assert said == (
        "Say which with the option “Test set”, or give `earwitness import --table`. "
        "a--set.wav and --other stay."
    )


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: earwitness.plan("3", 0.2, 50), "systems must be a whole number, not '3'"),
        (lambda: earwitness.plan(3, 0.2), "items"),
        (lambda: earwitness.plan(3, 0.2, None), "items must be a whole number, not None"),
        (lambda: earwitness.plan(3, 0.2, items=None), "items"),
        (lambda: earwitness.plan(3, 0.2, 50, budget="lots"), "budget must be a number above 0"),
        (lambda: earwitness.analyze("r.csv", rater=["a"]), "rater must be text"),
        (lambda: earwitness.analyze("r.csv", out=3), "Give a path"),
        (lambda: earwitness.table(rows=3), "a list of names"),
        (lambda: earwitness.compare(new=1, against="b", margin={"wer": 1}), "new must be text"),
        (lambda: earwitness.synth("list.tsv", "out", takes="2"), "takes must be a whole number"),
    ],
)
def test_every_function_refuses_an_argument_of_the_wrong_shape(call, said):
    with pytest.raises(earwitness.Error, match=said):
        call()
