import io
import zipfile

import pytest
from django.core.files.storage import default_storage

from annotation.audio_store import storage_name
from annotation.backups.archive import export_study, import_study
from annotation.imports.importing import import_folder
from annotation.judge_audit import AuditResult, open_audit
from annotation.models import Output, Rating, Recipe, Score
from autometrics.errors import InputError
from tests.annotation.backups.samples import rated_study
from tests.annotation.judge_audit.test_audit import judged_study
from tests.annotation.listening.helpers import rate
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def archive_of(study):
    export_study(study, file := io.BytesIO())
    return file


def test_an_audit_of_the_judge_arrives_with_its_own_verdicts():
    test = open_audit(judged_study(), size=8, raters=2, seed=1)
    for _ in range(2):
        rate(test, lambda output, question: 3)
    archive = archive_of(test.study)
    Score.objects.update(value=1)  # the first study's judge now agrees with every rater
    copy = import_study(archive, name="audit.zip").tests.get()
    own_scores = Score.objects.filter(output__system__study=copy.study).values_list("pk", flat=True)
    assert sorted(copy.item_choice["scores"]) == sorted(own_scores)
    assert AuditResult(copy).agreement.with_raters.agree.value == 0.5
    assert AuditResult(test).agreement.with_raters.agree.value == 1


def test_a_recipe_is_shared_only_if_it_is_the_same_in_every_respect():
    study = rated_study()
    archive, ours = archive_of(study), Recipe.objects.get()
    assert import_study(archive, name="same.zip").metrics.get().recipe == ours

    Recipe.objects.update(description="Measured another way")
    theirs = [import_study(archive, name="other.zip").metrics.get().recipe for _ in range(2)]
    assert theirs[0] == theirs[1] != ours
    assert (theirs[0].description, theirs[0].scores.count()) == ("Simulated length", 8)
    assert study.metrics.get().recipe.description == "Measured another way"


def test_an_archive_that_finder_zipped_again_opens(tmp_path):
    with zipfile.ZipFile(archive_of(rated_study())) as file:
        file.extractall(tmp_path / "研究")
        with zipfile.ZipFile(tmp_path / "again.zip", "w") as again:
            for name in file.namelist():
                again.writestr(f"__MACOSX/研究/._{name}", b"\0")
                again.writestr(f"研究/{name}", file.read(name))
    with pytest.raises(InputError, match="zip it"):
        import_study(tmp_path / "研究", name="研究")
    with pytest.raises(InputError, match="Import an exported study"):
        import_folder(study=make_study("Other", systems=[]), path=tmp_path / "again.zip")
    copy = import_study(tmp_path / "again.zip", name="again.zip")
    assert Rating.objects.filter(clip__test__study=copy, counted=True).count() == 16


def test_lost_audio_is_named_by_its_system_and_item():
    study = rated_study()
    default_storage.delete(storage_name(Output.objects.get(system__name="beta", item__key="utt1").audio_id))
    with pytest.raises(InputError, match=r"the output of beta for the item utt1\. Put it back as audio/"):
        archive_of(study)
