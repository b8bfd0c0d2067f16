"""Tables and audio that are not in the usual layout."""

import pytest

from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.reading import open_batch
from tests.batch_files import write_files, write_zip

TABLE = "id,text\nu_1,Hello there.\nu_2,Good night.\n"


def files_for(*forms):
    return {form.format(key): None for form in forms for key in ("u_1", "u_2")}


def found(path, may_leave=False, **options):
    with open_batch(path, BatchOptions(**options), may_leave=may_leave) as batch:
        assert batch.errors == []
        return {
            name: {key: file.name for (key, _), file in its.items()} for name, its in batch.systems.items()
        }


def test_a_table_and_folders_anywhere_need_no_batch(tmp_path):
    write_files(
        tmp_path, {"lists/t.csv": TABLE, **files_for("x/lr=1/{}.wav", "y/deep/gen_{}_24k.flac", "z/o-{}.wav")}
    )
    audio = [f"a={tmp_path}/x/lr=1", f"b={tmp_path}/y", f"c={tmp_path}/z/o-{{item}}.wav"]
    systems = found(
        None, table=[tmp_path / "lists/t.csv"], audio=audio, pattern="gen_{item}_24k", may_leave=True
    )
    assert {name: its["u_2"] for name, its in systems.items()} == {
        "a": "u_2.wav",
        "b": "gen_u_2_24k.flac",
        "c": "o-u_2.wav",
    }


def test_a_named_folder_with_other_names_is_refused_with_its_pattern(tmp_path):
    write_files(tmp_path, {"t.csv": TABLE, **files_for("y/gen_{}.wav")})
    with open_batch(
        None, BatchOptions(table=[tmp_path / "t.csv"], audio=[f"b={tmp_path}/y"]), may_leave=True
    ) as batch:
        assert f"--audio 'b={tmp_path}/y/gen_{{item}}.wav'" in str(batch.errors[0])


@pytest.mark.parametrize(
    ("forms", "pattern", "systems"),
    [
        (["a/run1/gen_{}_24k.wav", "b/run2/gen_{}_24k.wav"], "{system}/*/gen_{item}_24k.wav", "a b"),
        (["w/x/a/gen_{}.wav", "w/x/b/gen_{}.wav"], "w/x/{system}/gen_{item}.wav", "a b"),
        (["out/{}-big.wav", "out/{}-small.wav"], "out/{item}-{system}.wav", "big small"),
        (["{}/a.wav", "{}/b.wav"], "{item}/{system}.wav", "a b"),
        (["ours/{}_gen.wav"], "{item}_gen.wav", "ours"),
    ],
)
def test_the_pattern_that_is_suggested_finds_every_output(tmp_path, forms, pattern, systems):
    path = write_zip(tmp_path / "b.zip", {"items.csv": TABLE, **files_for(*forms)})
    with open_batch(path) as batch:
        assert (batch.suggested_pattern, len(batch.problems)) == (pattern, 1)
    assert {name: list(its) for name, its in found(path, pattern=pattern).items()} == {
        name: ["u_1", "u_2"] for name in systems.split()
    }


def test_a_pattern_need_not_name_a_zips_wrapper_and_takes_no_prompts(tmp_path):
    files = {"w/items.csv": TABLE, **files_for("w/a/g{}.wav", "w/prompts/g{}.wav")}
    assert list(found(write_zip(tmp_path / "b.zip", files), pattern="{system}/g{item}.wav")) == ["a"]


def test_a_pattern_that_takes_two_files_for_one_output_is_refused(tmp_path):
    write_files(tmp_path, {"items.csv": TABLE, **files_for("a/100/{}.wav", "a/200/{}.wav")})
    with open_batch(tmp_path, BatchOptions(pattern="{system}/*/{item}.wav")) as batch:
        assert "as a/100/u_1.wav does" in str(batch.errors[0])
    with pytest.raises(InputError, match=r"needs \{item\}"):
        found(tmp_path, pattern="{system}/*.wav")


def test_a_table_lists_outputs_itself(tmp_path):
    rows = "u_1,Hi.,a,x/1.wav,sad,0.1\nu_1,Hi.,b,x/2.wav,sad,0.2\nu_2,Bye.,a,x/3.wav,calm,\n"
    write_files(
        tmp_path, {"all.csv": f"id,text,system,audio,mood,rtf\n{rows}", **{f"x/{n}.wav": None for n in "123"}}
    )
    assert found(tmp_path) == {"a": {"u_1": "1.wav", "u_2": "3.wav"}, "b": {"u_1": "2.wav"}}
    with open_batch(tmp_path) as batch:
        assert batch.items["u_1"].tags == ["mood=sad"]
    write_files(tmp_path, {"t.csv": TABLE, "o.csv": f"system,id,audio\nc,u_2,{tmp_path}/x/1.wav\n"})
    assert found(None, table=[tmp_path / "o.csv", tmp_path / "t.csv"], may_leave=True) == {
        "c": {"u_2": "1.wav"}
    }


def test_links_and_absolute_paths_are_followed_only_for_the_files_owner(tmp_path):
    outside = write_files(tmp_path / "outside", {"p.wav": None, **files_for("a/{}.wav")})
    folder = write_files(
        tmp_path / "batch", {"meta.lst": f"u_1|Hi|{outside}/p.wav\nu_2|Bye|../outside/p.wav\n"}
    )
    with open_batch(folder) as batch:
        assert ["leaves the batch" in error.message for error in batch.errors] == [True, True]
    (folder / "a").symlink_to(outside / "a")
    (folder / "up").symlink_to(tmp_path)
    with open_batch(folder, may_leave=True) as batch:
        assert (list(batch.systems), batch.problems) == (["a"], [])
        assert all(item.prompt_audio.samefile(outside / "p.wav") for item in batch.items.values())


@pytest.mark.parametrize("row", ["u_1,Hi,a,{}/p.wav", "u_1,Hi,a,../outside/p.wav", "u_1,Hi,,{}/p.wav"])
def test_an_uploaded_table_reaches_no_audio_outside(tmp_path, row):
    outside = write_files(tmp_path / "outside", {"p.wav": None})
    with open_batch(
        write_files(tmp_path / "b", {"items.csv": "id,text,system,audio\n" + row.format(outside)})
    ) as batch:
        assert batch.systems == {}


def test_a_manifests_own_audio_is_a_system_only_if_there_is_no_other(tmp_path):
    write_files(tmp_path, {"v/items.csv": "id,text,wav\nu_1,Hi.,clips/9.wav\n", "v/clips/9.wav": None})
    assert found(tmp_path / "v") == {"v": {"u_1": "9.wav"}}
    write_files(tmp_path, {"v/ours/u_1.wav": None})
    assert found(tmp_path / "v") == {"ours": {"u_1": "u_1.wav"}}


def test_several_seed_lists_are_read_and_may_share_ids(tmp_path):
    lists = {
        "en/meta.lst": "1|Hi|p/x.wav\n",
        "zh/meta.lst": "1|你好|p/x.wav\n",
        "zh/hardcase.lst": "h1|四是四\n",
    }
    audio = ["en/p/x.wav", "zh/p/x.wav", "en/ours/1.wav", "zh/ours/1.wav", "zh/ours/h1.wav"]
    with open_batch(
        write_files(tmp_path, {**lists, "zh/unused.lst": "n1|好\n", **dict.fromkeys(audio)})
    ) as batch:
        assert {key: batch.name_of(path) for (key, _), path in batch.systems.pop("ours").items()} == {
            "en/1": "en/ours/1.wav",
            "zh/1": "zh/ours/1.wav",
            "hardcase/h1": "zh/ours/h1.wav",
        }
        assert (batch.systems, [problem.file for problem in batch.problems]) == ({}, ["zh/unused.lst"])
        assert batch.name_of(batch.items["zh/1"].prompt_audio) == "zh/p/x.wav"


def test_lines_without_ids_pair_with_files_in_natural_order_if_the_counts_agree(tmp_path):
    write_files(tmp_path, {"said.txt": "Go on.\nStop it.\n", "a/9.wav": None, "a/10.wav": None})
    with open_batch(tmp_path) as batch:
        assert "--columns text" in str(batch.errors[0])
    assert found(tmp_path, columns="text") == {"a": {"1": "9.wav", "2": "10.wav"}}
    with open_batch(write_files(tmp_path, {"a/11.wav": None}), BatchOptions(columns="text")) as batch:
        assert "3 audio files for 2 lines" in str(batch.errors[0])
