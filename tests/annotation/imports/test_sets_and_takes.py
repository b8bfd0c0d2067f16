import shutil
from pathlib import Path

import pytest
from rest_framework.test import APIClient

from annotation.imports.importing import RefusedError, apply_plan, open_plan
from annotation.jobs.queue import Queue
from annotation.models import Batch, Item, Output
from annotation.studies.lifecycle import create_study
from autometrics.options import BatchOptions
from tests.batch_files import wav, write_files
from tests.jobs import run_pending

ENGLISH = {"meta.lst": "1|One.\n2|Two.\n", "a/1.wav": None, "a/2.wav": None}
MANDARIN = {"meta.lst": "1|一。\n2|二。\n", "a/1.wav": wav("一"), "a/2.wav": wav("二")}


@pytest.fixture
def study(db):
    return create_study(name="Voices", language="en")


@pytest.fixture
def load(study, tmp_path_factory):
    def run(files, new_version=False, **sources):
        path = write_files(tmp_path_factory.mktemp("batch"), files)
        with open_plan(study, path, BatchOptions(**sources, new_version=new_version)) as plan:
            return apply_plan(plan, Batch(study=study))

    return run


def outputs(**wanted):
    found = Output.objects.filter(**wanted)
    return sorted((one.system.label, one.item.test_set, one.item.id_in_set, one.take) for one in found)


def test_two_sets_share_ids_and_a_later_system_says_which_it_answers(load):
    load(ENGLISH, test_set="en")
    assert load(MANDARIN, test_set="zh").problems == []
    later = {"b/1.wav": None, "b/2.wav": None}
    with pytest.raises(RefusedError, match="Say which with --set"):
        load(later)
    assert load(later, test_set="zh").problems == []
    load({"c/en/1.wav": None})
    load({"meta.lst": MANDARIN["meta.lst"], "d/2.wav": None})
    assert outputs(system__name__gt="a") == [
        *[("b", "zh", "1", ""), ("b", "zh", "2", "")],
        *[("c", "en", "1", ""), ("d", "zh", "2", "")],
    ]


def test_a_batch_whose_set_column_was_kept_as_a_tag_adds_nothing_again(load, study):
    load(ENGLISH)
    for item, name in zip(study.items.order_by("key"), ["easy", "hard"], strict=True):
        Item.objects.filter(pk=item.pk).update(tags=[f"set={name}"])
    plan = load({"items.csv": "id,text,set\n1,One.,easy\n2,Two.,hard\n", "a/1.wav": None, "a/2.wav": None})
    assert (plan.adds_something, plan.problems) == (False, [])


def test_a_batch_of_which_only_the_first_list_was_read_adds_nothing_again(load):
    load(ENGLISH)
    plan = load({**ENGLISH, "hardcase.lst": "h|Hard.\n", "a/h.wav": None})
    assert not plan.adds_something
    assert any(problem.file == "hardcase.lst" and "--table" in problem.message for problem in plan.problems)


def test_a_batch_of_two_lists_adds_nothing_again_whole_or_in_part(load):
    both = {**ENGLISH, "hardcase.lst": "h|Hard.\n", "a/h.wav": None}
    assert load(both).summary()["sets"] == {"hardcase": 1, "meta": 2}
    assert not load(both).adds_something
    assert not load(ENGLISH).adds_something


def test_takes_join_a_system_and_its_unnamed_output_is_not_counted_twice(load):
    load(ENGLISH)
    seeds = {
        f"a/s{take}/{item}.wav": wav(f"a/{item}.wav" if take == 1 else f"{item}!")
        for take in (1, 2)
        for item in "12"
    }
    load(seeds, pattern="s{take}/{item}")
    assert outputs(item__key="1") == [("a", "", "1", ""), ("a", "", "1", "2")]
    assert not load(seeds, pattern="s{take}/{item}").adds_something
    with pytest.raises(RefusedError, match="other audio for 1"):
        load({"a/s2/1.wav": None}, pattern="s{take}/{item}")


def test_other_audio_with_no_take_is_not_taken_for_one(load):
    load({"meta.lst": "1|One.\n", "a/1_x.wav": None}, pattern="{item}_{take}")
    with pytest.raises(RefusedError, match="new version"):
        load({"a/1.wav": None})


def test_a_new_version_may_come_one_set_at_a_time(load):
    load(ENGLISH, test_set="en")
    load(MANDARIN, test_set="zh")
    for name in "en", "zh":
        load({"a/1.wav": wav(name)}, test_set=name, new_version=True)
    assert outputs(system__version__gt=1) == [("a (v2)", "en", "1", ""), ("a (v2)", "zh", "1", "")]


def test_each_step_of_a_training_job_becomes_a_checkpoint(load, study):
    for step in 1000, 900:
        load({"meta.lst": "1|One.\n", "wavs/1.wav": wav(str(step))}, run="big", step=step)
    assert list(study.systems.values_list("name", "run", "step")) == [
        ("big-900", "big", 900),
        ("big-1000", "big", 1000),
    ]


def test_an_upload_by_the_api_carries_its_set_run_and_step(study, tmp_path, admin_user):
    zipped = shutil.make_archive(tmp_path / "step", "zip", write_files(tmp_path / "batch", ENGLISH))
    client, url = APIClient(), f"/api/v1/studies/{study.slug}/batches/"
    client.force_authenticate(admin_user)
    with Path(zipped).open("rb") as file:
        batch = client.post(url, {"file": file, "set": "en", "run": "big", "step": 0}).json()
    assert (batch["set"], batch["run"], batch["step"]) == ("en", "big", 0)
    run_pending(Queue.MEDIA)
    client.post(f"{url}{batch['id']}/import/")
    run_pending(Queue.MEDIA)
    assert outputs(system__run="big", system__step=0) == [("big-0", "en", "1", ""), ("big-0", "en", "2", "")]
