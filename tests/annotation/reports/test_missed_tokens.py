from annotation.reports.failures import is_shared, tally_kinds, tally_sounds, tally_tokens
from tests.autometrics.metrics.test_failures import TEXT, heard


def test_a_miss_that_humans_or_all_systems_share_is_set_apart():
    clips = [
        heard(TEXT.replace("Anna", "Hannah").replace("river", "liver").replace("20", "twenty"), "ours"),
        heard(TEXT.replace("Anna", "Hannah").replace("20", "twenty"), "human"),
        heard(TEXT.replace("20", "twenty"), "theirs"),
    ]
    tallies = {clip.system: tally_tokens([clip]) for clip in clips}
    assert [is_shared(word, "ours", tallies, {"human"}) for word in ("anna", "river", "20")] == [
        True,
        False,
        True,
    ]
    assert not is_shared("anna", "ours", tallies, set())
    kinds = {kind: (tally.hits, tally.of) for kind, tally in tally_kinds(clips[:1]).items()}
    assert kinds == {"number": (1, 1), "name": (1, 1), "other": (1, 9)}
    latin = tally_kinds([heard("打开外发", text="打开WiFi", language="zh")])["latin"]
    assert (latin.hits, latin.of) == (4, 4)


def test_mandarin_substitutions_are_split_by_sound():
    sounds = tally_sounds(
        [heard("她想卖一本书", text="他想买一本树", language="zh"), heard("喝水", text="喝茶", language="zh")]
    )
    assert {kind: (tally.hits, tally.of) for kind, tally in sounds.items()} == {
        "homophone": (1, 4),
        "tone": (2, 4),
        "syllable": (1, 4),
    }
    assert tally_sounds([heard("one word")]) == {}
