"""While a test is open, nothing that a researcher can reach names a system together with one of its clips."""

import html
import io
import re
import zipfile
from contextlib import suppress
from urllib.parse import urljoin

import pytest
from django.contrib.auth.models import User
from django.test import Client
from drf_spectacular.generators import SchemaGenerator

from annotation.api.tokens import make_token
from annotation.imports.importing import import_folder
from annotation.judge_audit import open_audit
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.models import Batch, Job, ListeningTest, Score
from annotation.scoring.control import configure_scoring
from tests.annotation.listening.helpers import make_open_test, rate
from tests.batch_files import write_files
from tests.evalsite.test_routes import RULE_OF, bench_study, routes, world  # noqa: F401
from tests.factories import tone
from tests.jobs import run_pending

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

SYSTEM = re.compile(r"\b(alpha|beta|gamma)\b")
CLIP = re.compile(r"\b(utt\d|secret\d|Sentence number \d|Paris|Rome)\b")
_LINK = re.compile(r'(?:href|src|data-refresh)="([^"#]+)')


@pytest.fixture
def studies(world, bench_study, tmp_path):  # noqa: F811
    """With every tie that a page could give away, and tests of every status."""
    study = world.test.study
    configure_scoring(study, metrics=["duration"])
    import_folder(
        study=study, path=write_files(tmp_path / "new", {"gamma/utt0.wav": tone(amplitude=0).to_wav()})
    )
    run_pending()
    Score.objects.filter(output__system__name="gamma").update(value=None, error="It is silent.")
    earlier = make_open_test(study, name="Earlier", systems=list(world.test.systems.all()))
    rate(earlier)
    close_test(earlier)
    open_test(stuck := create_test(study=study, name="Stuck"))
    Job.objects.filter(pk=stuck.preparation_id).update(status="failed", error="gamma on utt0 cannot be read.")
    open_audit(bench_study, size=6, raters=2, seed=2)
    return [study, bench_study]


def text_of(response):
    body = response.getvalue()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(body)) as workbook:
        body = b"".join(map(workbook.read, workbook.namelist()))
    return body.decode(errors="ignore")


def pages(world, studies):  # noqa: F811
    """Every route that a researcher may use, and whatever an admin's pages link to, such as each file."""
    admin, named = (
        Client(),
        [(name, keys) for name, keys in routes() if RULE_OF[name] in ("reader", "member", "account")],
    )
    admin.cookies.load(world.cookies["admin"])
    waiting = {world.address(name, keys) for name, keys in named} | {s.get_absolute_url() for s in studies}
    found = {}
    while waiting:
        url = waiting.pop()
        response = admin.get(url)
        found[url] = text_of(response)
        if "html" in response.get("Content-Type", "") and not response.streaming:
            links = {urljoin(url, html.unescape(link)) for link in _LINK.findall(found[url])}
            # A picture's other formats hold the words of its SVG.
            waiting |= {u for u in links if u.startswith("/studies/") and not re.search(r"\.(png|pdf)", u)}
            waiting -= found.keys()
    return found


def api_addresses(studies):
    for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        values = {"batch": Batch.objects.values_list("pk"), "test": ListeningTest.objects.values_list("pk")}
        values = {name: [pk for (pk,) in rows] for name, rows in values.items()}
        values["slug"] = [study.slug for study in studies]
        addresses = [path] if "get" in methods else []
        for each in methods.get("get", {}).get("parameters", []):
            if each["in"] == "path":
                choices = each["schema"].get("enum") or values.get(each["name"], [1])
                addresses = [a.replace(f"{{{each['name']}}}", str(c)) for a in addresses for c in choices]
        yield from (address for address in addresses if not address.endswith((".png", ".pdf", ".svg")))


def ties(text):
    return bool(SYSTEM.search(text) and CLIP.search(text))


def test_no_page_file_or_reply_ties_a_clip_to_its_system(world, studies):  # noqa: F811
    researcher = Client()
    researcher.cookies.load(world.cookies["researcher"])
    as_admin = pages(world, studies)
    seen = {url: text_of(researcher.get(url)) for url in as_admin}
    for slug, secret in world.read_only.items():
        visitor = Client()
        visitor.get(f"/shared/{secret}/")
        seen |= {f"visitor {url}": text_of(visitor.get(url)) for url in as_admin if f"/{slug}/" in url}
    token = make_token(User.objects.get(username="researcher"), "tests")
    api = Client(headers={"Authorization": f"Bearer {token}"})
    seen |= {url: text_of(api.get(url)) for url in api_addresses(studies)}

    told_to_admins = " ".join(url for url, text in as_admin.items() if ties(text))
    assert all(part in told_to_admins for part in ("problems.txt", "ratings.csv", "items.csv", "/scoring/"))
    assert sorted(url for url, text in seen.items() if ties(text)) == []
    study_page = studies[0].get_absolute_url()
    assert "Silent" in as_admin[study_page] and "Silent" not in seen[study_page]
