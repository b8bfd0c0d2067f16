import json

import pytest

from annotation.imports.importing import RefusedError, import_folder
from annotation.studies.lifecycle import create_study
from tests.batch_files import write_files

VOICE = {"model": "m.pth", "revision": "abc", "vector": [0.5, -1.0]}
TABLE = "id,text,Prompt Embedding\nu1,Hi,voices\\anna.json\nu2,Bye,\n"


@pytest.fixture
def load(db, tmp_path_factory):
    study = create_study(name="Voices", language="en")

    def run(files):
        folder = write_files(tmp_path_factory.mktemp("batch"), {"a/u1.wav": None, "a/u2.wav": None} | files)
        plan = import_folder(study=study, path=folder)
        return dict(study.items.values_list("key", "prompt_embedding")), " ".join(map(str, plan.problems))

    return run


def with_file(content):
    return {
        "items.csv": TABLE,
        "voices/anna.json": json.dumps(content) if isinstance(content, dict) else content,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_named_file_is_kept_with_its_item(load, encoding):
    assert load(with_file(json.dumps(VOICE).encode(encoding))) == ({"u1": VOICE, "u2": None}, "")


def test_jsonl_may_hold_the_embedding_and_is_warned_when_audio_overrules_it(load):
    row = {"id": "u1", "text": "Hi", "prompt_embedding": VOICE, "prompt_audio": "prompts/p.wav"}
    held, problems = load({"items.jsonl": json.dumps(row), "prompts/p.wav": None})
    assert held == {"u1": VOICE}
    assert "The audio is used" in problems


def test_a_later_batch_adds_an_embedding_and_only_another_models_replaces_it(load):
    assert "'voices/anna.json' is missing" in load({"items.csv": TABLE})[1]
    assert load(with_file(VOICE))[0]["u1"] == VOICE
    held, problems = load(with_file(VOICE | {"vector": [1.0, 1.0]}))
    assert held["u1"] == VOICE
    assert "differs from the study in the prompt embedding" in problems
    assert load(with_file(VOICE | {"revision": "def"}))[0]["u1"]["revision"] == "def"


@pytest.mark.parametrize(
    "content", ["{", "[1, 2]", *(VOICE | {"vector": vector} for vector in ([], [0], ["1"], [float("nan")]))]
)
def test_a_file_that_is_no_embedding_is_refused_with_its_line_and_the_cure(load, content):
    with pytest.raises(RefusedError, match=r"line 2: .*anna\.json.*earwitness embed"):
        load(with_file(content))
