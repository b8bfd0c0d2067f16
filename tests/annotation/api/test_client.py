import re
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

import earwitness
from annotation.models import Item
from earwitness import _connection
from tests.annotation.listening.helpers import make_open_test, rate
from tests.batch_files import write_files, write_zip


@pytest.fixture
def token(token_of):
    return token_of("admin")


@pytest.fixture
def server(live_server, token):
    return earwitness.Client(live_server.url, token, timeout=60)


@pytest.fixture
def remote(server, study):
    return server.study(study.slug)


@pytest.fixture
def sent(monkeypatch):
    """The method and path of each request that succeeded."""
    found, send = set(), httpx2.request

    def request(method, address, **options):
        if (reply := send(method, address, **options)).is_success:
            found.add((method, urlsplit(address).path))
        return reply

    monkeypatch.setattr(httpx2, "request", request)
    return found


def test_the_client_covers_every_route(
    sent, live_server, server, remote, study, worker, checkpoint, tmp_path
):
    made = server.create_study("Über Stimmen", "German")
    assert server.study(made.slug).details["language"] == "de"
    assert [each["slug"] for each in server.studies()] == [made.slug, study.slug]
    assert [item["key"] for item in remote.items()] == ["utt0", "utt1"]

    unwanted = remote.upload_batch(checkpoint, system="unwanted")
    assert remote.batch(unwanted["id"])["status"] == "ready"
    remote.discard_batch(unwanted["id"])
    remote.undo_import(remote.import_batch(checkpoint, system="mistake")["id"])
    assert remote.import_batch(checkpoint, system="new", new_version=False)["status"] == "imported"
    assert [batch["system"] for batch in remote.batches()] == ["new"]
    assert "new" in [system["label"] for system in remote.systems()]

    assert remote.scoring_settings(metrics=["duration", "clipping"]) == remote.scoring_settings()
    assert {row["metric"]: row["n"] for row in remote.scores("new")} == {"duration": 2, "clipping": 2}
    assert remote.steer_scoring("pause")["state"] == remote.scoring()["state"] == "paused"

    remote.delete_test(remote.create_test(name="Unwanted")["id"])
    test = remote.create_test(name="Pilot", systems=["alpha", "new"])["id"]
    assert remote.open_test(test)["status"] == "open"
    assert remote.recruiting(test, open_link_cap=7) == remote.recruiting(test)
    assert remote.test(test)["open_link_cap"] == 7
    links = [*remote.make_links(test, 2), *remote.make_links(test, ["Ann"]), *remote.make_links(test, "B, C")]
    assert {row["link"] for row in remote.raters(test)} == {row["link"] for row in links}
    assert (len(links), remote.progress(test)["ratings"], remote.ratings(test)["ratings"]) == (5, 0, [])
    assert remote.close_test(test)["status"] == remote.test(test)["status"] == "closed"
    assert [each["name"] for each in remote.tests()] == ["Pilot"]
    assert "verdict" in remote.report(test)
    assert remote.samples(tmp_path / "site").is_file()
    assert remote.compare(new="new", against="alpha", margin={"clipping": 0.1})["checks"][0]["estimate"] == 0
    table = remote.table(tmp_path / "t.md", rows=["new"], rename={"new": "Ours"}, decimals=1)
    assert [row["name"] for row in table["rows"]] == ["Ours"]
    assert "| Ours |" in (tmp_path / "t.md").read_text()
    assert remote.download("summary.xlsx", tmp_path).read_bytes().startswith(b"PK")
    assert [row["duration"] for row in remote.outputs() if row["system"] == "alpha"] == [0.5, 0.5]
    assert {row["group"] for row in remote.breakdowns()} == {"English"}
    assert remote.failures("new", baseline="alpha") == []  # nothing was transcribed
    with pytest.raises(earwitness.Error, match=r"no system 'old'\. Choose from: alpha, beta, new"):
        remote.failures("old")

    assert remote.change_system("new", run="big", step=900)["step"] == 900
    assert remote.curves("big")["curves"][0]["checkpoints"][0]["system"] == "new"
    assert remote.download("curves.svg", tmp_path).read_text().startswith("<svg")
    assert remote.draft_best(metric="clipping")["systems"] == ["alpha", "beta", "new"]

    routes = httpx2.get(f"{live_server.url}/api/v1/schema/").json()["paths"]
    for route, methods in routes.items():
        form = re.sub(r"\{\w+\}", "[^/]+", route)
        for method in methods:
            assert any(verb == method.upper() and re.fullmatch(form, path) for verb, path in sent), route


def test_downloaded_ratings_give_the_servers_figures(remote, study, tmp_path):
    test = make_open_test(study)
    rate(test)
    analysis = earwitness.analyze(remote.download("ratings.csv", tmp_path, test=test.pk)).to_dict()
    served = remote.report(test.pk)["test"]
    assert analysis["ratings"] > 0
    assert analysis["test"]["measures"] == served["measures"]


def test_a_list_is_read_to_its_last_page(remote, study):
    Item.objects.bulk_create(
        Item(study=study, key=f"more{n}", text="Hi.", language="en") for n in range(1200)
    )
    assert len({item["key"] for item in remote.items()}) == 1202


def test_a_folder_is_imported_through_its_links_with_warnings_logged(remote, worker, tmp_path, caplog):
    folder = write_files(tmp_path / "step-9", {"stray.wav": None})
    (folder / "utt0.wav").symlink_to(write_files(tmp_path / "far", {"a.wav": None}) / "a.wav")
    (folder / "loop").symlink_to(folder)
    remote.import_batch(folder)
    assert {each["label"]: each["outputs"] for each in remote.systems()}["step-9"] == 1
    assert "stray" in caplog.text


def test_a_refused_batch_raises_with_its_errors(remote, worker, tmp_path):
    with pytest.raises(earwitness.Error, match=r"refused.*items\.csv"):
        remote.import_batch(write_zip(tmp_path / "bad.zip", {"items.csv": "id,text\na,One\na,Two\n"}))
    with pytest.raises(earwitness.Error, match=r"Cannot read .*absent\.zip"):
        remote.import_batch(tmp_path / "absent.zip")


def test_waiting_ends_when_it_is_in_vain(live_server, token, remote, study, checkpoint):
    impatient = earwitness.Client(live_server.url, token, timeout=0.1).study(study.slug)
    with pytest.raises(earwitness.Error, match="Stopped waiting for batch"):
        impatient.import_batch(checkpoint)
    remote.steer_scoring("pause")
    with pytest.raises(earwitness.Error, match="It is paused"):
        remote.scores()
    assert all(row["n"] == 0 for row in remote.scores(wait=False))


def test_every_failure_is_the_one_exception(live_server, server, remote, token, monkeypatch):
    monkeypatch.delenv("EARWITNESS_TOKEN", raising=False)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        for attempt, words in [
            (lambda: earwitness.Client(nowhere, token).studies(), "No answer from"),
            (lambda: earwitness.Client("my-server", token), "https://"),
            (lambda: earwitness.Client(live_server.url), "EARWITNESS_TOKEN"),
            (lambda: earwitness.Client(live_server.url, "wrong").studies(), "401"),
            (lambda: earwitness.Client(f"{live_server.url}/elsewhere", token).studies(), "404"),
            (lambda: server.study("absent"), "404"),
            (lambda: remote.create_test(sytems=["alpha"]), "sytems: There is no such field"),
            (lambda: remote.download("ratings.csv"), "Give its id"),
        ]:
            with pytest.raises(earwitness.Error, match=words):
                attempt()
    assert token not in repr(server)


def test_the_rate_limit_is_waited_out(server, settings, monkeypatch):
    settings.API_REQUESTS_PER_MINUTE = 1
    pauses = []

    def let_a_minute_pass(seconds):
        pauses.append(seconds)
        settings.API_REQUESTS_PER_MINUTE = 100

    server.studies()
    monkeypatch.setattr(_connection, "sleep", let_a_minute_pass)
    assert len(server.studies()) == 1
    assert pauses == [pytest.approx(55, abs=5)]


def test_waiting_outlasts_a_lost_connection(remote, worker, monkeypatch):
    send, faults = httpx2.request, [httpx2.ConnectError("refused"), httpx2.ReadError("reset")]

    def request(*args, **options):
        if faults:
            raise faults.pop()
        return send(*args, **options)

    monkeypatch.setattr(httpx2, "request", request)
    assert remote.scores("alpha")[0]["n"] == 2
