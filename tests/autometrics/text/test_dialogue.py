import pytest

from autometrics.text.dialogue import script_turns, sentences


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("[S1]Hello.[S2]Hi there.", [(1, "Hello."), (2, "Hi there.")]),
        (" [S2] 你好。\n[s1]: 你好！[S1][S3]嗯。", [(2, "你好。"), (1, "你好！"), (3, "嗯。")]),
        ("Speaker 1: Ask Speaker 2: why?\nSpeaker 2: No.", [(1, "Ask Speaker 2: why?"), (2, "No.")]),
        ("Speaker 0: One.\nSpeaker 1: Two.", [(1, "One."), (2, "Two.")]),
        ("<|zh|>[S1]Ha [laughs] ha.", [(1, "Ha [laughs] ha.")]),
        ("Plain words.", []),
        ("Press [S1] to start.", []),
    ],
)
def test_a_script_is_cut_into_turns(text, turns):
    assert list(script_turns(text)) == turns


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            'Dr. Li paid 3.50. "Why?" he said',
            [(0, 1, "Dr. Li paid 3.50."), (0, 1, '"Why?"'), (0, 1, "he said")],
        ),
        ("[S2]好。“走吧！”[S1][laughs][S3]嗯", [(0, 2, "好。"), (0, 2, "“走吧！”"), (2, 3, "嗯")]),
        ("word " * 70, [(0, 1, " ".join(["word"] * 60)), (0, 1, " ".join(["word"] * 10))]),
    ],
)
def test_a_text_is_cut_into_sentences_that_know_their_turn(text, parts):
    assert sentences(text) == parts
