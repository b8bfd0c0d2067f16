import os
import re
import subprocess
import sys

from annotation.models import Study
from tests.conftest import ROOT


def test_the_manuals_example_scores_a_checkpoint_and_opens_a_test(
    live_server, worker, study, token_of, checkpoint
):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/admin/api.md").read_text(), re.DOTALL)
    study.systems.filter(name="alpha").update(name="baseline")
    Study.objects.update(slug="my-study")
    env = {**os.environ, "EARWITNESS_URL": live_server.url, "EARWITNESS_TOKEN": token_of("admin")}
    printed = subprocess.check_output(
        [sys.executable, "-c", example], env=env, cwd=checkpoint.parent, text=True, timeout=90
    )

    scores, link = printed.splitlines()
    assert scores.startswith("duration 0.1 ")
    test = study.tests.get()
    assert (test.status, [each.name for each in test.systems.all()]) == ("open", ["baseline", "step-5000"])
    assert link == f"{live_server.url}/join/{test.open_link_token}/"
