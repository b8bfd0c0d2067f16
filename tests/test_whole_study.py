import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from annotation.jobs.queue import Queue
from annotation.models import Clip, Rating, Sitting
from tests.annotation.listening.browsing import (
    begin,
    play_all,
    rate_page,
    shown_trial,
    speed_up,
    wait_for_page_after,
)
from tests.factories import tone
from tests.jobs import run_pending

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

OPINION = {"ours": {"naturalness": 5, "prosody": 4}, "baseline": {"naturalness": 2, "prosody": 1}}


def make_zip(folder):
    for offset, system in enumerate(OPINION):
        (folder / system).mkdir(parents=True)
        for number in range(3):
            (folder / system / f"u{number}.wav").write_bytes(tone(300 + 90 * number + 30 * offset).to_wav())
    (folder / "meta.lst").write_text("u0|Good morning.\nu1|See you soon.\nu2|Not yet.\n")
    return shutil.make_archive(folder, "zip", folder.parent, folder.name)


def rate_by_opinion(page):
    trial = shown_trial()
    if trial.purpose not in {"scored", "repeat"}:
        rate_page(page)
        return
    play_all(page)
    for slot, stimulus in enumerate(trial.stimuli):
        clip = Clip.objects.get(pk=stimulus["clip"])
        for question, value in OPINION[clip.output.system.name].items():
            page.locator(f'input[name="{slot}.{question}"][value="{value}"]').check()
    page.get_by_role("button", name="Next").click()
    wait_for_page_after(page, trial)


def test_a_batch_is_uploaded_rated_across_a_reload_and_reported(admin_page, browser, clock, tmp_path):
    admin = admin_page
    admin.get_by_role("link", name="New study").click()
    admin.get_by_label("Name").fill("Winter voices")
    admin.get_by_role("button", name="Create study").click()
    admin.get_by_role("link", name="Upload a batch").click()
    admin.get_by_label("A zip").set_input_files(make_zip(tmp_path / "batch"))
    admin.get_by_role("button", name="Upload and check").click()
    admin.get_by_text("Waiting for a worker").wait_for()
    run_pending(Queue.MEDIA)
    admin.get_by_role("button", name="Import", exact=True).click()
    admin.get_by_text("Waiting for a worker").wait_for()
    run_pending(Queue.MEDIA)
    admin.get_by_role("link", name="Back to the study").click()
    admin.get_by_role("link", name="Listening tests").click()
    admin.get_by_role("link", name="New listening test").click()
    expect(admin.locator("#estimate")).to_contain_text("Minutes per session")
    admin.get_by_role("button", name="Save draft").click()
    admin.get_by_role("button", name="Open for rating").click()
    admin.get_by_text("Preparing the audio").wait_for()
    run_pending(Queue.MEDIA)

    rater = browser.new_page()
    speed_up(rater)
    begin(rater, admin.locator("#open-link").inner_text())
    for _ in range(3):
        rate_by_opinion(rater)
    rater.reload()
    expect(rater.locator("#position")).to_contain_text("Page 4 of")
    while not Sitting.objects.get().finished_at:
        rate_by_opinion(rater)
    rater.close()

    admin.get_by_role("link", name="Read the report").click()
    expect(admin.get_by_role("row", name="ours").first).to_contain_text("4.50")
    expect(admin.get_by_role("row", name="baseline").first).to_contain_text("1.50")
    expect(admin.get_by_text("Provisional").first).to_be_visible()
    with admin.expect_download() as download:
        admin.locator("#downloads summary").click()
        admin.get_by_role("link", name="Raw ratings CSV").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
    assert len(rows) == Rating.objects.count()
    assert Rating.objects.filter(counted=True).count() == 12
