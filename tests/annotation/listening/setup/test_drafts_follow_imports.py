import pytest

from annotation.imports.importing import import_folder
from annotation.listening.setup.item_choice import ItemChoice
from annotation.listening.setup.lifecycle import copy_test, create_test, open_test
from tests.annotation.listening.helpers import make_open_test
from tests.batch_files import write_files
from tests.factories import make_study

LATE = {"items.csv": "id,text,tags\nlate,Late.,hard\n", "alpha/late.wav": None, "beta/late.wav": None}


@pytest.fixture
def study(db):
    made = make_study(items=2)
    made.items.filter(key="utt0").update(tags=["hard"])
    return made


def keys(test):
    return sorted(test.items.values_list("key", flat=True))


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (ItemChoice("all"), ["late", "utt0", "utt1"]),
        (ItemChoice("tag", tag="hard"), ["late", "utt0"]),
        (ItemChoice("list", ["utt1"]), ["utt1"]),
        (ItemChoice("sample", size=2), ["utt0", "utt1"]),
    ],
)
def test_all_items_or_a_tag_take_in_what_is_imported_before_opening(study, tmp_path, choice, expected):
    draft = create_test(study=study, name="Draft", items=choice)
    import_folder(study=study, path=write_files(tmp_path, LATE))
    assert keys(draft) == expected
    draft.items.remove(study.items.get(key="late"))  # as an earlier release left it
    open_test(draft, wait=True)
    assert keys(draft) == expected


def test_an_open_test_keeps_its_items_and_its_copy_takes_the_new(study, tmp_path):
    test = make_open_test(study)
    import_folder(study=study, path=write_files(tmp_path, LATE))
    assert (keys(test), keys(copy_test(test))) == (["utt0", "utt1"], ["late", "utt0", "utt1"])
