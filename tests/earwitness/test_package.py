import inspect
import os
import subprocess
import sys

import pytest

import earwitness
from evalsite import cli
from tests.conftest import ROOT

FUNCTIONS = [name for name in earwitness.__all__ if name.islower()]


def test_the_few_names_and_their_methods_are_all_in_the_reference():
    page = (ROOT / "docs/researcher/python.md").read_text()
    assert len(dir(earwitness)) <= 25
    assert all(callable(getattr(earwitness, name)) for name in earwitness.__all__)
    methods = [name for each in (earwitness.Client, earwitness.Study) for name in dir(each) if name[0] != "_"]
    assert [name for name in (*earwitness.__all__, *methods) if f"`{name}" not in page] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_every_option_of_its_command(name):
    command, function = (inspect.signature(getattr(home, name)).parameters for home in (cli, earwitness))
    assert set(command) - set(function) == {"as_json"}


@pytest.mark.slow
def test_a_program_needs_no_set_up_and_loads_only_what_it_uses(tmp_path):
    (tmp_path / "t.csv").write_text("rater,system,item,score\na,x,1,4\nb,x,1,3\n")
    program = """
import sys, earwitness
def loaded(): print(*(name for name in ("numpy", "django.db", "pandas", "torch") if name in sys.modules))
earwitness.Client("https://example.org", "token")
loaded()
print(earwitness.analyze("t.csv")._repr_html_().count("3.50") > 0)
loaded()
earwitness.AudioMetric, earwitness.analyze("t.csv", out="report.html")
print("torch" in sys.modules)
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO")}
    env |= {"PYTHONPATH": str(ROOT), "EARWITNESS_HOME": str(tmp_path / "home")}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=env, text=True)
    assert printed.splitlines() == ["", "True", "numpy", "False"]
    assert "3.50" in (tmp_path / "report.html").read_text()
    assert not list(tmp_path.rglob("*.sqlite*"))
