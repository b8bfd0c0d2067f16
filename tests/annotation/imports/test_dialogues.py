import io

import pytest

from annotation.api.studies import ItemSerializer
from annotation.backups.archive import export_study, import_study
from annotation.imports.importing import RefusedError, import_folder
from annotation.models import Output
from annotation.scoring.stored import sample_of
from annotation.studies.lifecycle import create_study
from autometrics.audio.sound import file_hash
from tests.batch_files import write_files
from tests.upgrade import UPGRADE

pytestmark = pytest.mark.django_db

HEADER = "id,text,Instruct,base_path,prompt_audio_speaker1,prompt_text_speaker1,prompt_audio_speaker2\n"
ROW = "talk,[S1]Hello.[S2]Hi.,Whisper it.,voices,ann.wav,I am Ann.,bob.wav\n"
AUDIO = dict.fromkeys(["voices/ann.wav", "voices/bob.wav", "a/talk.wav"])


@pytest.fixture
def study():
    return create_study(name="Talks", language="en")


def add(study, folder, table, audio=AUDIO):
    return import_folder(study=study, path=write_files(folder, {"items.csv": table} | audio))


def test_prompts_and_instruction_reach_metrics_the_api_and_an_archive(study, tmp_path):
    assert not add(study, tmp_path, HEADER + ROW).problems
    export_study(study, archive := io.BytesIO())
    for each in (study, import_study(archive, name="Copy")):
        [output] = Output.objects.filter(system__study=each)
        sample = sample_of(output)
        assert (sample.instruction, sample.tags) == ("Whisper it.", ())
        assert [(one.speaker, one.text, one.audio.sha256) for one in sample.speaker_prompts] == [
            (1, "I am Ann.", file_hash(tmp_path / "voices/ann.wav")),
            (2, "", file_hash(tmp_path / "voices/bob.wav")),
        ]
        shown = ItemSerializer(output.item).data
        assert shown["script"] == [{"speaker": 1, "text": "Hello."}, {"speaker": 2, "text": "Hi."}]
        assert shown["speaker_prompts"][0] == {"speaker": 1, "text": "I am Ann."}


def test_a_later_batch_brings_the_prompts_that_a_script_lacked(study, tmp_path):
    add(study, tmp_path / "first", "id,text\ntalk,[S1]Hello.[S2]Hi.\n", {"a/talk.wav": None})
    assert add(study, tmp_path / "second", HEADER + ROW).adds_something
    assert [one.speaker for one in study.items.get().speaker_prompts.all()] == [1, 2]
    assert not add(study, tmp_path / "third", HEADER + ROW).adds_something


def test_a_monologue_in_a_table_of_dialogues_has_an_ordinary_prompt(study, tmp_path):
    add(study, tmp_path, HEADER + "talk,Hello.,,voices,ann.wav,I am Ann.,\n")
    item = study.items.get()
    assert (item.prompt_audio_id, item.prompt_text) == (file_hash(tmp_path / "voices/ann.wav"), "I am Ann.")
    assert not item.speaker_prompts.exists()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HEADER + ROW.replace("[S1]", ""), "does not say who speaks"),
        (HEADER.replace("speaker2", "speaker6") + ROW, "from 1 to 5"),
    ],
)
def test_prompts_that_fit_no_script_are_refused(study, tmp_path, table, message):
    with pytest.raises(RefusedError, match=message):
        add(study, tmp_path, table)


def test_an_instruction_that_an_earlier_release_kept_as_a_tag_becomes_the_instruction(study):
    item = study.items.create(key="old", language="en", tags=["instructive", "instruct=Say a=b slowly."])
    UPGRADE.copy_instructions()
    item.refresh_from_db()
    assert item.instruction == "Say a=b slowly."
