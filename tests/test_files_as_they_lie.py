"""A real batch, scattered as a team's files are, gives the clean batch's report."""

import json

import pytest
import typer.testing

from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.listening.simulation import simulate_rater
from annotation.models import Study
from annotation.scoring.control import configure_scoring
from evalsite.cli import _app
from tests.jobs import run_pending

pytestmark = [pytest.mark.realdata, pytest.mark.models, pytest.mark.django_db]

PLACES = {
    "espeak": "old/lr=3/{item}.wav",
    "human": "corpus/speech/ref-{item}.wav",
    "piper-john": "exp/41/out/gen_{item}_24k.wav",
    "piper-ljspeech": "scratch/{item}/synth.wav",
}
TAGS = ["<speak>{}</speak>", "[laughter] {}", '{}<break time="300ms"/>', "{}", "{}"]


def run(*arguments):
    done = typer.testing.CliRunner().invoke(_app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    return done


def scatter(clean, root):
    """Links stand in for the team's files, so that nothing real is copied."""
    options = []
    for system, place in PLACES.items():
        for file in (clean / system).iterdir():
            link = (root / place.format(item=file.stem)).with_suffix(file.suffix)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
        options += ["--audio", f"{system}={root / place.removesuffix('.wav')}"]
    lines = []
    for number, line in enumerate((clean / "meta.lst").read_text().splitlines()):
        key, prompt_text, prompt, text = line.split("|")
        lines.append(f"{key}|{prompt_text}|{clean / prompt}|{TAGS[number % len(TAGS)].format(text)}\r\n")
    (root / "list.txt").write_bytes("".join(lines).encode("utf-16"))
    return ["--table", root / "list.txt", *options]


def report_of(name, *source):
    assert "as a Seed-TTS list" in run("import", name, *source).stderr
    study = Study.objects.get(name=name)
    configure_scoring(study, metrics=["wer", "cer"], asr="openai/whisper-tiny")
    run_pending()
    test = create_test(study=study, name="Naturalness")
    open_test(test, wait=True)
    # Every rater holds the same opinion of a clip, so the means do not depend on who is given which.
    simulate_rater(test, lambda output, question: 1 + int(output.audio_id, 16) % 5)
    return json.loads(run("report", name, "--json").stdout)


def test_scattered_and_tagged_files_give_the_clean_batchs_figures(real_data, tmp_path):
    clean = report_of("clean", real_data / "tts-en")
    scattered = report_of("scattered", *scatter(real_data / "tts-en", tmp_path))
    assert clean["test"]["measures"]["cmos"]["ratings"] == 80
    assert clean["test"]["measures"] == scattered["test"]["measures"]
    assert [figures["n"] for metric in clean["metrics"] for figures in metric["systems"].values()] == [20] * 8
    for tagged, plain in zip(scattered["metrics"], clean["metrics"], strict=True):
        for system, figures in tagged["systems"].items():
            assert figures["totals"].pop("markup_in_text") == 12
            assert figures == plain["systems"][system]
