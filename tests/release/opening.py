"""Opens a data folder as `serve` would, runs its queued jobs, and prints what it then holds."""

import contextlib
import io
import json
import sys
from pathlib import Path

import pytest

from evalsite import cli
from evalsite.startup import start_django
from tests.recognisers import ScriptedRecogniser

STORED = Path(__file__).with_name("stored") / "85b776a"


def command(*words):
    sys.argv = ["earwitness", *words]
    with contextlib.redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as ended:
        cli.main()
    assert not ended.value.code
    return output.getvalue()


if __name__ == "__main__":
    recogniser = ScriptedRecogniser(pytest.MonkeyPatch())
    if sys.argv[1:]:
        command(*sys.argv[1:])
    start_django()
    from annotation.models import Batch, Job, ListeningTest, Study
    from tests.jobs import run_pending

    run_pending()
    held = {
        "transcribed": recogniser.calls,
        "unfinished_jobs": list(Job.objects.exclude(status="done").values_list("handler", "error")),
        "tests": dict(ListeningTest.objects.values_list("name", "status")),
        "batches": {batch.name: [batch.status, batch.summary] for batch in Batch.objects.all()},
        "report": json.loads(command("report", "checkpoints", "--test", "With looks", "--json")),
    }
    if Study.objects.filter(slug="words").exists():
        held["words"] = json.loads(command("table", "words", "--json"))
    print(json.dumps(held))
