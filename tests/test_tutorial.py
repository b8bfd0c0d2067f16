"""The tutorial's commands, as they are written, on real speech and a real recogniser."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer.testing

from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.listening.simulation import simulate_rater
from annotation.models import Study
from autometrics.audio.sound import Sound, decode
from autometrics.reading.batches.reading import open_batch
from evalsite.cli import _app
from tests.jobs import run_pending

pytestmark = [pytest.mark.realdata, pytest.mark.models, pytest.mark.django_db]
TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
ITEMS = 4


def write(path, sound, noise=0.0):
    hiss = np.random.default_rng(0).normal(0, noise * sound.samples.std(), len(sound.samples))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(Sound((0.7 * (sound.samples + hiss)).astype(np.float32), sound.rate).to_wav())


def lay_out_files(real_data):
    """Both sets number their items from 1. The earlier checkpoint is the later one under noise."""
    for language in ("en", "zh"):
        with open_batch(real_data / f"tts-{language}") as batch:
            chosen = {f"{n:05}": item for n, item in enumerate(list(batch.items.values())[:ITEMS], 1)}
            rows = "".join(f'{key},"{item.text}"\n' for key, item in chosen.items())
            Path(f"test-{language}.csv").write_text(f"id,text\n{rows}")
            for key, item in chosen.items():
                human = decode(batch.systems["human"][item.key, ""])
                write(f"runs/big/1000/test-{language}/{key}.wav", human, noise=0.3)
                for folder in ("runs/big/2000", "shipped"):
                    write(f"{folder}/test-{language}/{key}.wav", human)
                if language == "en":
                    write(f"exp/wavs/{key}.wav", decode(batch.systems["piper-john"][item.key, ""]))
                    write(f"old/out/gen_{key}.wav", decode(batch.systems["espeak"][item.key, ""]))
    Path("sentences.csv").write_text(Path("test-en.csv").read_text())


def rate_voices():
    study = Study.objects.get(name="Voices")
    Study.objects.filter(pk=study.pk).update(simulated=True)
    test = create_test(study=study, name="Naturalness")
    open_test(test, wait=True)
    for rater in range(15):
        simulate_rater(
            test,
            lambda output, _, rater=rater: (
                2 + 2 * (output.system.name == "ours") + (rater + output.pk) % 3 // 2
            ),
        )
    close_test(test)


def test_the_tutorials_commands_lead_to_its_tables(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out_files(real_data)
    printed, is_serving = {}, False
    for line in "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "export":
            monkeypatch.setenv(*arguments[0].split("="))
        elif arguments == [
            "serve"
        ]:  # its workers' part is done in this process, and its raters are simulated
            is_serving = True
            rate_voices()
        else:
            done = typer.testing.CliRunner().invoke(_app, arguments, catch_exceptions=False)
            # The checkpoint equals the shipped system on every item, but four are too few to be sure.
            assert done.exit_code == (3 if arguments[0] == "compare" else 0), done.output
            printed[" ".join(arguments[:2])] = done.stdout
        if is_serving:
            run_pending()
    assert re.search(r"Ours &.*\\textbf\{4\.3", Path("table.tex").read_text())
    assert "Inconclusive: in 2 of 2 checks" in printed["compare Paper"]
    assert all(part in Path("paper.tex").read_text() for part in ("test-en", "test-zh", "big-2000"))
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
