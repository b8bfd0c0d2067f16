"""Searches everything that a rater's browser receives for anything that could unblind it."""

import json
import re
from collections import Counter

import pytest
import soundfile

from annotation.imports.importing import import_folder
from annotation.models import Audio, Trial
from annotation.studies.lifecycle import create_study
from tests.annotation.listening.browsing import begin, link_to, make_test_of_kind, rate_to_the_end, speed_up
from tests.factories import tone

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

SYSTEMS = {"zebravoice": ("wav", 16000), "quokkatalk": ("flac", 24000)}
NAMES = [*SYSTEMS, "secretfile", "secretstudy", "secrettest", "secrettag", "secretencoder"]
MARKS = ["attention", "gold", "filler", "counted", "purpose", "scored", '"variant"', "passed"]
MARKS += ["degraded", "anchor", '"repeat"', "hidden reference"]


def make_revealing_study(folder):
    (folder / "items.csv").write_text(
        "id,text,tags\nsecretfile1,Hello.,secrettag\nsecretfile2,Bye.,secrettag\n"
    )
    for offset, (system, (suffix, rate)) in enumerate(SYSTEMS.items()):
        (folder / system).mkdir()
        for number in (1, 2):
            path = folder / system / f"secretfile{number}.{suffix}"
            with soundfile.SoundFile(path, "w", rate, 1) as file:
                file.artist, file.title, file.comment = system, path.name, "secretencoder"
                file.write(tone(300 + 100 * number + 30 * offset, 0.45, rate).samples)
            assert system.encode() in path.read_bytes()
    study = create_study(name="secretstudy", language="en")
    import_folder(study=study, path=folder)
    return study


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items() if key != "preload"}
    return [shape(inner) for inner in value] if isinstance(value, list) else type(value).__name__


@pytest.mark.parametrize(("kind", "slots"), [("cmos", 2), ("mushra", 4)])
def test_nothing_sent_to_a_rater_tells_the_system_the_file_or_a_check(page, clock, tmp_path, kind, slots):
    study = make_revealing_study(tmp_path)
    test = make_test_of_kind(kind, study=study, name="secrettest", gold_checks=True, repeats=True)
    speed_up(page)
    received = []

    def record(route):
        response = route.fetch(max_redirects=0)
        received.append((route.request.url, response.headers, response.body()))
        route.fulfill(response=response)

    page.route("http://**/*", record)
    page.on("response", lambda r: r.request.redirected_from and received.append((r.url, r.headers, b"")))
    pages = []
    page.on("load", lambda: pages.append(page.content()))
    begin(page, link_to(test))
    rate_to_the_end(page)
    page.unroute_all(behavior="wait")

    purposes = Counter(Trial.objects.values_list("purpose", flat=True))
    assert purposes == {"scored": 2, "attention": 4, "gold": 1, "repeat": 1}
    assert not Trial.objects.filter(passed=False).exists()
    assert any("first-trial" in html for html in pages)
    everything = [f"{url} {headers}".encode() + body for url, headers, body in received]
    everything += [html.encode() for html in pages]
    hashes = [sha256[:12] for sha256 in Audio.objects.values_list("sha256", flat=True)]
    for secret in [*NAMES, *MARKS, *hashes]:
        assert not [text[:100] for text in everything if secret.encode() in text.lower()], secret

    audio = [(url, headers, body) for url, headers, body in received if "/audio/" in url]
    assert len({url for url, _, _ in audio}) == 8 * slots
    assert all(re.search(r"/trials/[0-9a-f]{32}/audio/[0-3]$", url) for url, _, _ in audio)
    varying = ("date", "content-length")
    (headers,) = {json.dumps({k: v for k, v in h.items() if k not in varying}) for _, h, _ in audio}
    assert not re.search("etag|last-modified|disposition", headers)
    # One bare format chunk, then samples to the end: no room for metadata.
    assert len({body[8:40] for _, _, body in audio}) == 1
    assert all(int.from_bytes(body[40:44], "little") == len(body) - 44 for _, _, body in audio)

    replies = [json.loads(body)["next"] for _, h, body in received if "json" in h.get("content-type", "")]
    assert len(replies) == 8
    assert len({json.dumps(shape(reply)) for reply in replies if reply}) == 1
