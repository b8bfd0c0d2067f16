import json
import re

import pytest

from autometrics.errors import InputError
from autometrics.suites import read_suite
from autometrics.suites.mmau import extract_choice, matches_as_published
from tests.autometrics.suites.by_rule import score, write

VOICES = ["A man", "A woman", "A child", "A man and a woman"]


@pytest.mark.realdata
def test_the_command_gives_every_published_figure(earwitness, real_data):
    done = earwitness("bench", "score", "mmau", real_data / "mmau" / "run-with-predictions.json", "--json")
    result = json.loads(done.stdout)
    ours = {"Total Accuracy": result}
    for field in ("task", "difficulty", "sub-category"):
        ours |= result["groups"][field]
    text = (real_data / "mmau" / "run-published-scores.txt").read_text()
    published = {name: rest for name, *rest in re.findall(r"(.+?) ?: ([\d.]+)% over (\d+)", text)}
    assert {name: [f"{100 * f['value']:.2f}", str(f["n"])] for name, f in ours.items()} == published
    assert set(result["groups"]["category"]) == {"Reasoning", "Information Extraction"}


@pytest.mark.realdata
def test_careful_extraction_survives_the_preamble_that_breaks_the_published_rule(real_data):
    items = read_suite("mmau", real_data / "mmau")[1].items
    result = score(
        "mmau", real_data / "mmau", {item.key: f"The answer is {item.reference}" for item in items}
    )
    assert result["value"] < 0.95
    assert result["careful"]["value"] == 1


@pytest.mark.parametrize(
    ("response", "right"),
    [
        ("a WOMAN.", True),
        ("not a woman", True),
        ("woman", False),
        ("a woman and her dog", False),
        ("", False),
    ],
)
def test_the_published_rule_keeps_its_quirks(response, right):
    assert matches_as_published(response, "A woman", VOICES) is right


@pytest.mark.parametrize(
    ("response", "choices", "choice"),
    [
        ("(B)", VOICES, "A woman"),
        ("**Answer:** C", VOICES, "A child"),
        ("B. A woman", VOICES, "A woman"),
        ("B. A child", VOICES, None),
        ("A) or B)", VOICES, None),
        ("I hear a man and a woman.", VOICES, "A man and a woman"),
        ("It is not a man, but a child.", VOICES, "A child"),
        ("Not a woman", VOICES, None),
        ("A child or a woman", VOICES, None),
        ("A man? A child? The answer is a woman.", VOICES, "A woman"),
        ("A", ["G", "A#", "D", "A"], "A"),
        ("The answer is A#", ["G", "A#", "D", "A"], "A#"),
        ("About 2.83 seconds", ["2.83 seconds", "83.2 seconds"], "2.83 seconds"),
    ],
)
def test_careful_extraction_finds_the_one_choice_made(response, choices, choice):
    assert extract_choice(response, choices) == choice


def test_a_set_with_hidden_answers_is_refused(tmp_path):
    file = write(
        tmp_path / "test.json", json.dumps([{"id": "a", "question": "Who?", "choices": VOICES, "answer": ""}])
    )
    with pytest.raises(InputError, match="use test-mini"):
        read_suite("mmau", file)


@pytest.mark.parametrize(
    ("response", "choice"),
    [
        (r"Not a dog, so $\boxed{B}$.", "A cat"),
        (r"\[ \boxed{\textbf{(C)}\ \text{Wind}} \]", "Wind"),
        (r"It could be a dog. \boxed{\text{wind}}", "Wind"),
        ("\boxed{\text{A}}", "A dog"),
        (r"At first \boxed{A}, but on reflection \boxed{C}", "Wind"),
        (r"\boxed{A}. No: the answer is B", "A cat"),
        (r"I must use \boxed{}. It is wind.", "Wind"),
        (r"\boxed{A} or \boxed{B}", None),
        (r"\boxed{A, B}", None),
        (r"Perhaps wind. \boxed{F}", None),
    ],
)
def test_a_boxed_answer_is_the_choice(response, choice):
    assert extract_choice(response, ["A dog", "A cat", "Wind"]) == choice


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("I would choose option C.", "C"),
        ("I'd go with B, because of the two tones.", "B"),
        ("B is the best answer.", "B"),
        ("A is the best fit.", "A"),
        ("The best match here would be (D).", "D"),
        ("After listening, I pick **A**.", "A"),
        ("It is not option A, but option C.", "C"),
        ("Option A is wrong. I choose option D.", "D"),
        ("The correct choice is C", "C"),
        ("Based on the audio, C.", "C"),
        ("The answer is 'D'.", "D"),
        ("The correct option is (c).", "C"),
        ("I hear strings.\n\nB", "B"),
        ("It's not A or B, it's C.", "C"),
        ("I choose C over B.", "C"),
        ('{"response": "D"}', "D"),
        ("It is played in C.", None),
        ("Speaker B plays it in the U.S.A. or in D.C.", None),
        ('{"answer": "D"}', "D"),
        ('```json\n{"reason": "Not a piano or a drum", "final_answer": "Flute"}\n```', "C"),
        ("{'choice': 'B. Guitar', 'why': 'A piano would ring.'}", "B"),
        ("(A) Piano\n(B) Guitar\n(C) Flute\n(D) Drum\n\n**(C)**", "C"),
        ("A. Piano, B. Guitar, C. Flute, D. Drum", None),
        ("答案是选项C。", "C"),
        ("我选择Ｂ。", "B"),
        ("The guitar is in C major.", "B"),
        ("It is A sound that I cannot place.", None),
        ("The key is C major.", None),
        ("It could be B or C.", None),
        ("I would choose option B or C.", None),
        ("I choose option C, the piano.", None),
        ("I would choose option E.", None),
        ("The answer is B, since it is too thin for a piano.", "B"),
        ("The correct option is B. Option A would be rounder.", "B"),
        ("B\n\nA piano would ring longer.", "B"),
        ("Answer: B\nExplanation: A piano would ring, and a drum has no pitch.", "B"),
        ("B. Guitar\n\nIt is plucked. It is different from a piano.", "B"),
        ("I would choose A here.", "A"),
        ('{"answer_letter": "B", "explanation": "A flute is steadier."}', "B"),
        ("The answer is B. It is a piano.", None),
        ("I wouldn't choose B. It is a flute.", "C"),
        ("A. Piano: no hammers\nB. Guitar: no strings\nC. Flute: yes", None),
        ("I choose A. Wait, the answer is C.", "C"),
        ("The answer is B, or maybe C.", None),
    ],
)
def test_a_letter_is_found_in_a_sentence_or_in_json(reply, letter):
    choices = {"A": "Piano", "B": "Guitar", "C": "Flute", "D": "Drum"}
    assert extract_choice(reply, list(choices.values())) == choices.get(letter)
