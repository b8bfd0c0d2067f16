import json
import re
import tomllib

import pytest

from tests.batch_files import write_files
from tests.conftest import ROOT
from tests.factories import tone

FAULTY = """
from autometrics.metrics.base import AudioMetric
class Raises(AudioMetric):
    def value(self, sound): return 1 / 0
class NotANumber(AudioMetric):
    def value(self, sound): return float("nan")
class NoRecipe(Raises):
    def recipe(self, language, toolkit): raise KeyError("model")
class NoInputs(Raises):
    def inputs(self, sample): raise KeyError("field")
class Unfinished(AudioMetric): pass
def function(): pass
"""


@pytest.fixture
def run(earwitness, tmp_path):
    """Score one clip with these modules and entry points installed."""
    batch = write_files(tmp_path / "batch", {"meta.lst": "u1|Hi", "a/u1.wav": tone(amplitude=0.25).to_wav()})

    def score(modules, entries, metrics):
        lines = "".join(f"{name} = {target}\n" for name, target in entries.items())
        metadata = {
            "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
            "mine-1.dist-info/entry_points.txt": f"[earwitness.metrics]\n{lines}",
        }
        site = write_files(tmp_path / "site", modules | metadata)
        done = earwitness("score", batch, "--metrics", metrics, "--json", PYTHONPATH=f"{site}:{ROOT}")
        assert "Traceback" not in done.stderr
        return done, json.loads(done.stdout)["items"][0]

    return score


def test_the_manuals_example_scores_a_batch_and_an_edit_is_scored_afresh(run):
    page = (ROOT / "docs/researcher/other-metrics.md").read_text()
    code, project = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "toml"))
    entries = tomllib.loads(project)["project"]["entry-points"]["earwitness.metrics"]
    done, row = run({"peak_metric.py": code}, entries, "peak")
    assert (done.returncode, row["peak"]) == (0, 0.25)
    assert run({"peak_metric.py": code.replace("return", "return 2 *")}, entries, "peak")[1]["peak"] == 0.5


def test_each_broken_plugin_fails_alone_and_says_why(run):
    cases = {
        "absent": ("nowhere:Thing", "No module named 'nowhere'. Mend or uninstall the package mine."),
        "exits": ("exits:Thing", "SystemExit"),
        "function": ("faulty:function", "not a subclass"),
        "unfinished": ("faulty:Unfinished", "value"),
        "raises": ("faulty:Raises", "ZeroDivisionError"),
        "nan": ("faulty:NotANumber", "not a finite number"),
        "recipe": ("faulty:NoRecipe", "KeyError: 'model'"),
        "inputs": ("faulty:NoInputs", "KeyError: 'field'"),
    }
    entries = {key: target for key, (target, _) in cases.items()} | {"duration": "faulty:Raises"}
    done, row = run({"faulty.py": FAULTY, "exits.py": "raise SystemExit(3)"}, entries, ",".join(entries))
    assert (done.returncode, row["duration"]) == (1, 0.5)
    assert "'duration' (faulty:Raises) is ignored" in done.stderr
    for key, (_, reason) in cases.items():
        assert reason in row["errors"][key]
