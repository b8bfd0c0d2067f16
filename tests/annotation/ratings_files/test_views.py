from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import RatingsFile
from tests.annotation.ratings_files.test_pooling import TWO_TESTS
from tests.annotation.ratings_files.test_reading import HEADER, ROWS


def upload(client, lines, saved_as="utf-8", **fields):
    file = SimpleUploadedFile("pilot.csv", "\n".join(lines).encode(saved_as))
    return client.post("/analyze/", {"file": file, **fields})


def test_an_upload_gives_a_report_that_its_owner_can_return_to_and_delete(admin_client):
    assert b'href="/analyze/"' in admin_client.get("/").content
    address = upload(admin_client, ["who,system,item,score", *ROWS, "r0,<b>,u0,3"], rater="who").url
    page = admin_client.get(address).content.decode()
    assert all(text in page for text in ("4.17", "assumed to be 1 to 5", "&lt;b&gt;", f"{address}files/"))
    assert "<b>" not in page
    assert admin_client.get(f"{address}files/summary.xlsx").status_code == 200
    assert admin_client.get(f"{address}files/nothing.txt").status_code == 404
    assert address.encode() in admin_client.get("/analyze/").content
    admin_client.post(f"{address}delete/")
    assert not RatingsFile.objects.exists()


def test_nobody_else_can_see_or_delete_an_upload(client, admin_client, django_user_model):
    assert client.get("/analyze/").url.startswith("/login/")
    client.force_login(django_user_model.objects.create_user("owner"))
    address = upload(client, [HEADER, *ROWS]).url
    assert admin_client.get(address).status_code == 404
    assert admin_client.get(f"{address}files/summary.xlsx").status_code == 404
    assert admin_client.post(f"{address}delete/").status_code == 404
    assert b"pilot.csv" not in admin_client.get("/analyze/").content


def test_a_bad_file_is_explained_in_the_forms_words_and_not_kept(admin_client):
    page = upload(admin_client, [HEADER, *ROWS, "r0,A,u3,55"]).content.decode()
    assert "pilot.csv, line 14" in page
    assert "“Scale” field" in page
    assert not RatingsFile.objects.exists()


def test_the_form_chooses_a_test_by_any_column(admin_client):
    lines = [f"{HEADER},experiment", *TWO_TESTS]
    assert "“Test column” field" in admin_client.get(upload(admin_client, lines).url).text
    address = upload(admin_client, lines, test_column="experiment", test="two").url
    assert "pooled" not in admin_client.get(address).text


def test_a_kept_file_that_is_now_refused_says_why(admin_client):
    address = upload(admin_client, [f"{HEADER},test", *TWO_TESTS], test="one").url
    RatingsFile.objects.update(options={})
    for page in (address, f"{address}files/tables.md"):
        assert "several listening tests" in admin_client.get(page, follow=True).text


def test_a_download_has_the_pages_warnings(admin_client):
    address = upload(admin_client, [f"{HEADER},experiment", *TWO_TESTS]).url
    assert "“Test column” field" in admin_client.get(f"{address}files/tables.md").getvalue().decode()


def test_the_form_reads_other_layouts_and_encodings(admin_client):
    wide = ["rater,Ω,old", "a,5,1", "b,4,2", "c,4,2"]
    refusal = upload(admin_client, wide, saved_as="cp737", encoding="cp737").text
    assert all(words in refusal for words in ("“System”, “Item” and “Score” fields", "“Wide” field"))
    address = upload(admin_client, wide, saved_as="cp737", encoding="cp737", wide="{system}").url
    page = admin_client.get(address).text
    assert all(text in page for text in ("4.33", "(CSV, CP737)", "Ω", "clustered by rater only"))
    assert "clustered by rater only" in admin_client.get(f"{address}files/methods.txt").getvalue().decode()
    paths = ["rater,heard,score", "a,x/u1.wav,5", "b,x/u1.wav,2"]
    assert "“Pattern” field" in upload(admin_client, paths).text
    address = upload(admin_client, paths, path="heard", pattern="{system}/{item}.wav").url
    assert "3.50" in admin_client.get(address).text
