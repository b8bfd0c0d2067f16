import pytest

from annotation.models import Score
from tests.annotation.bench.runs import add, write_lines
from tests.jobs import run_pending
from tests.upgrade import UPGRADE


@pytest.mark.parametrize(
    "misread",
    [
        "<think>Not a piano.</think>Flute",
        "<|START_THINKING|>Not a piano.<|END_THINKING|>Flute",
        "<|begin_of_thought|>Not a piano.<|end_of_thought|>Flute",
        "Not a piano.[/THINK]Flute",
        "Thinking...\nNot a piano.\n...done thinking.\n\nFlute",
        "analysisNot a piano.assistantfinalFlute",
        "Flu@@ te",
        "theĠflute",
        "<unused94>thought\nNot a piano.<unused95>Flute",
        "Here is my thought process: not a piano. Here is my response: Flute",
        '{"label": "Flute", "reason": "A piano rings"}',
        "The answer is B, since it is too breathy for a piano.",
    ],
)
def test_an_upgrade_grades_again_only_the_replies_that_were_misread(db, tmp_path, misread):
    replies = [misread, "I choose option B.", "Flute"]
    question = {"question": "What is it?", "choices": ["Piano", "Flute"], "answer": "Flute"}
    rows = [{"id": f"q{n}", **question, "model_output": reply} for n, reply in enumerate(replies)]
    add("Old", "ours", suite="mmau", data=write_lines(tmp_path / "mmau.json", rows))
    for reply, choice in zip(replies, ["Piano", None, "as stored"], strict=True):
        Score.objects.filter(output__text=reply).update(details={"choice": choice})

    UPGRADE.drop_misread_grades()
    run_pending()

    choices = Score.objects.order_by("output__item__key").values_list("details__choice", flat=True)
    assert list(choices) == ["Flute", "Flute", "as stored"]
