from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from annotation.listening.raters.exclusion import exclude_rater
from annotation.listening.setup.lifecycle import close_test
from annotation.listening.sitting.joining import add_raters
from annotation.models import AuditEntry, Rater, Rating, Trial
from annotation.pages.downloads import REPORT_FILES
from tests.annotation.listening.helpers import (
    honest_answers,
    listen,
    make_open_test,
    rate,
    send,
    stored_trial,
)
from tests.annotation.reports.helpers import store_error_rates
from tests.factories import make_study

pytestmark = pytest.mark.django_db

NAME, PID, SESSION = "Wilhelmina Okonkwo", "5f1a9c77e0b1d2", "77aa41session"
ADDRESS, FORWARDED, COMMENT = "203.0.113.77", "198.51.100.23", "Sounds like my aunt in Leeds"


def take_part(link, clock):
    client = Client(REMOTE_ADDR=ADDRESS, HTTP_X_FORWARDED_FOR=FORWARDED)
    link = client.post(link, {"consent": "on"}).url
    client.post(link, {"language": "en"})
    client.post(link, {"start": ""})
    while payload := client.get(link).context.get("trial"):
        listen(client, clock, payload)
        send(client, payload, {**honest_answers(stored_trial(payload)), "comment": COMMENT})
    return Rater.objects.get(token=link.split("/")[-2])


@pytest.fixture
def raters(clock):
    test = make_open_test(make_study(), allow_comments=True)
    joining = reverse("join", args=[test.open_link_token]) + f"?PROLIFIC_PID={PID}&SESSION_ID={SESSION}"
    return take_part(add_raters(test, [NAME])[0].get_absolute_url(), clock), take_part(joining, clock)


def in_database(*texts):
    rows = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            rows += cursor.fetchall()
    return [text for text in texts if text in repr(rows)]


def readable(content):
    if not is_zipfile(BytesIO(content)):
        return content.decode()
    with ZipFile(BytesIO(content)) as workbook:
        return "".join(workbook.read(part).decode() for part in workbook.namelist())


def test_no_ip_address_is_stored(raters):
    assert in_database(NAME, PID, ADDRESS, FORWARDED) == [NAME, PID]


def test_research_exports_know_raters_only_by_pseudonym(raters, admin_client, admin_user):
    named, prolific = raters
    test = named.test
    rate(test)
    store_error_rates(test.study, "wer", {"alpha": [0, 10], "beta": [40, 60]})
    exclude_rater(named, user=admin_user, reason=f"{NAME} built a system")
    exclude_rater(prolific, user=admin_user, reason=f"{PID} rushed")
    urls = [reverse(name, args=[test.study.slug]) for name in ("report", "report_chart")]
    for extension in ("csv", "json"):
        urls.append(reverse("report_summary", args=[test.study.slug, f"summary.{extension}"]))
        urls.append(reverse("report_ratings", args=[test.study.slug, extension]))
    # A PNG or PDF is its SVG, drawn.
    files = [name for name in REPORT_FILES if not name.endswith((".png", ".pdf"))]
    urls += [reverse("report_file", args=[test.study.slug, name]) for name in files]
    responses = [admin_client.get(url, {"test": test.pk}) for url in urls]
    assert {response.status_code for response in responses} == {200}
    exported = "".join(readable(response.getvalue()) for response in responses)
    assert "R001 built a system" in exported
    private = [NAME, PID, SESSION, ADDRESS, FORWARDED, named.token, prolific.token, prolific.completion_code]
    assert [text for text in private if text in exported] == []


def test_withdrawal_asks_first_and_erases_only_that_rater_even_after_closing(raters, client, admin_user):
    named, prolific = raters
    exclude_rater(prolific, user=admin_user, reason="Wrote to say that they had flu")
    close_test(prolific.test)
    url = reverse("withdraw", args=[prolific.token])
    assert url in client.get(prolific.get_absolute_url()).text
    assert "cannot be undone" in client.get(url).text
    assert in_database(PID, SESSION, "had flu") == [PID, SESSION, "had flu"]

    assert "Your data is erased" in client.post(url, {"erase": ""}, follow=True).text
    assert in_database(NAME, PID, SESSION, "had flu") == [NAME]
    assert set(Trial.objects.values_list("sitting__rater", flat=True)) == {named.pk}
    assert set(Rating.objects.values_list("trial__sitting__rater", flat=True)) == {named.pk}


def test_a_withdrawn_link_stores_nothing_more_and_its_pseudonym_is_not_reused(raters, client):
    rater = raters[1]
    for _ in range(2):
        client.post(reverse("withdraw", args=[rater.token]), {"erase": ""})
    client.post(rater.get_absolute_url(), {"consent": "on"})
    rater.refresh_from_db()
    assert (rater.consented_at, rater.first_language) == (None, "")
    assert AuditEntry.objects.get().action == "withdrew"
    assert add_raters(rater.test, [""])[0].pseudonym == "R003"


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="Reads SQLite's own files.")
def test_erasure_by_an_admin_leaves_no_trace_in_the_database_files(raters, admin_client):
    def on_disk():
        database = Path(connection.settings_dict["NAME"])
        stored = b"".join(
            path.read_bytes()
            for path in database.parent.glob(database.name + "*")
            if path.suffix[-3:] != "shm"
        )
        return [text for text in (NAME, PID, COMMENT) if text.encode() in stored]

    urls = [reverse("rater_erase", args=[r.test.study.slug, r.test_id, r.number]) for r in raters]
    assert "Erase for good" in admin_client.get(urls[0]).text
    assert on_disk() == [NAME, PID, COMMENT]
    for url in urls:
        admin_client.post(url)
    assert on_disk() == []
    assert set(AuditEntry.objects.values_list("action", "username")) == {("erased", "admin")}
