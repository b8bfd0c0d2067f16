import io
import re
import zipfile

import numpy as np
import pytest
import soundfile
from django.urls import reverse

import earwitness
from annotation.api.tokens import make_token
from annotation.audio_store import load_sound, store_wav
from annotation.models import Output, Recipe
from annotation.pages.samples import SamplePage
from autometrics.audio.sound import decode
from autometrics.errors import InputError
from autometrics.options import SampleOptions
from evalsite.cli.report import samples
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db


def site(study, **options):
    files = dict(SamplePage(study, SampleOptions(**options)).files())
    return files.pop("index.html").decode(), files


def test_the_command_writes_a_row_for_each_item_with_each_systems_own_audio(two_sets, tmp_path, monkeypatch):
    monkeypatch.setitem(samples.__wrapped__.__globals__, "start_django", lambda: None)
    Output.objects.filter(system__name="poor", item__key="test-zh/utt5").update(audio=None, text="<i>Sorry")
    samples(two_sets.slug, tmp_path / "site", item=["utt5", "test-en/utt0"], systems=["poor, good"])
    page = (tmp_path / "site/index.html").read_text()
    assert page.count("The authors chose this item, out of 4.") == 2
    assert "&lt;b&gt;quiet" in page and "&lt;i&gt;Sorry" in page and "河边" in page and "//" not in page
    english = two_sets.items.get(key="test-en/utt0")
    wanted = [
        english.prompt_audio_id,
        *(english.outputs.get(system__name=n).audio_id for n in ("poor", "good")),
    ]
    for path, sha256 in zip(re.findall(r'src="(.*?)"', page)[:3], wanted, strict=True):
        assert np.array_equal(decode(tmp_path / "site" / path).samples, load_sound(sha256).samples)


def test_a_draw_follows_its_seed_grows_in_place_and_shows_what_is_missing():
    study = make_study(items=30, seconds=0.01)
    Output.objects.filter(system__name="beta").exclude(item__key="utt0").delete()

    def drawn(**options):
        return set(re.findall(r"utt\d+", site(study, **options)[0]))

    assert drawn(items=5) == drawn(items=5) != drawn(items=5, seed=2)
    assert drawn(items=5) < drawn(items=6)
    page = site(study, items=5, seed=7)[0]
    assert "A random draw of 5 out of 30 items, with seed 7." in page and page.count("No output") >= 4


def test_a_failed_output_shows_as_no_output():
    study = make_study(items=1, seconds=0.01)
    Output.objects.filter(system__name="beta").update(audio=None, synthesis={"error": "Out of memory."})
    assert site(study)[0].count("No output") == 1


def test_an_anonymous_page_holds_no_name_and_no_tag_of_a_file(admin_client):
    study = make_study("Acme", systems=["acme-v2", "acme-v3", "human"], items=1, description="By Acme Lab")
    study.items.update(key="acme-set/acme_ann_01", test_set="acme-set", speaker="acme", tags=["acme"])
    with soundfile.SoundFile(tagged := io.BytesIO(), "w", 16000, 1, format="WAV") as file:
        file.artist = "Acme Lab"
        file.write(tone().samples)
    assert b"Acme" in tagged.getvalue()
    Output.objects.update(audio=store_wav(tagged.getvalue()), file_name="acme.wav", take="acme")

    def download(**more):
        query = {"items": 3, "seed": 1, "rename": "acme-v3=Ours", **more}
        return admin_client.get(reverse("samples", args=[study.slug]), query)

    assert b"acme" in download().getvalue()
    hidden = download(anonymous="on")
    content = hidden.getvalue()
    assert b"acme" not in content.lower() + str(hidden.headers).lower().encode()
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
    headings = re.findall(r'scope="col">(.*?)<', archive.read("index.html").decode())
    assert headings == ["Text", "human", "System 1", "Ours"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": ["utt9"]}, "no item 'utt9'"),
        ({"systems": ["gamma"]}, "no system 'gamma'. Choose from: alpha, beta"),
        ({"sets": ["zh"]}, "no test set 'zh'"),
        ({"rename": ["gamma=G"]}, "Cannot rename 'gamma'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        site(make_study(seconds=0.01), **options)


def test_the_share_pages_form_starts_with_the_commands_defaults(admin_client):
    page = admin_client.get(reverse("share", args=[make_study(seconds=0.01).slug])).text
    assert [text.strip() for text in re.findall(r"<textarea.*?>(.*?)</textarea>", page, re.DOTALL)] == [
        "",
        "",
    ]
    assert 'name="items" value="10"' in page and 'name="seed" value="1"' in page


def test_no_draw_is_of_no_items(admin_client, tmp_path):
    with pytest.raises(InputError, match="items must be a whole number from 1 to"):
        samples("voices", tmp_path, items=0)
    page = admin_client.get(reverse("samples", args=[make_study(seconds=0.01).slug]), {"items": 0, "seed": 1})
    assert "greater than or equal to 1" in page.text


def test_the_client_writes_the_same_folder(live_server, admin_user, tmp_path):
    study = make_study(seconds=0.05)
    remote = earwitness.Client(live_server.url, make_token(admin_user, "tests")).study(study.slug)
    written = remote.samples(tmp_path / "site", items=2, rename={"beta": "Ours"}, anonymous=True)
    page, audio = site(study, items=2, rename=["beta=Ours"], anonymous=True)
    assert written.read_text() == page
    with pytest.raises(earwitness.Error, match="anonymus: There is no such field"):
        remote.samples(tmp_path / "other", anonymus=True)
    assert {path: (tmp_path / "site" / path).read_bytes() for path in audio} == audio


def test_the_table_goes_with_the_samples_and_an_anonymous_one_names_no_model(two_sets):
    Recipe.objects.update(description="/home/acme/whisper")
    two_sets.tests.update(name="Acme's test")
    two_sets.simulated = True
    two_sets.save()
    named = site(two_sets, table=True, sets=["test-en"])[0]
    assert "31.25 ±" in named and "/home/acme" in named and "test-zh" not in named
    hidden = site(two_sets, table=True, anonymous=True, rename=["good=Ours"])[0]
    assert "31.25 ±" in hidden and "Simulated ratings" in hidden and "Test set 2" in hidden
    assert not re.search("acme|poor|good|test-|Voices", hidden, re.IGNORECASE)
