import itertools
import random
from types import SimpleNamespace

import pytest

from autometrics.errors import InputError
from autometrics.options import Options
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import count_edits
from autometrics.text.ways_to_read import parse_alternations
from tests.autometrics.suites.by_rule import result_of

SUITE = find_suite("asr")


def _score(*pairs, language="en", facts=None, **options):
    items = [
        BenchItem(key=str(n), language=language, reference=reference, facts=facts or {})
        for n, (reference, _) in enumerate(pairs)
    ]
    toolkit = SimpleNamespace(options=Options(**options))
    outcomes = {
        item.key: SUITE.grade([item], [response], toolkit)[0]
        for item, (_, response) in zip(items, pairs, strict=True)
        if response is not None
    }
    return result_of(SUITE, items, outcomes)


def _counts(*pairs, **options):
    [edits] = _score(*pairs, facts={"alternations": True}, **options).as_dict()["edits"]
    return edits["substitutions"] + edits["deletions"] + edits["insertions"], edits["reference_length"]


def test_markup_is_removed_counted_and_reported_unless_it_is_kept():
    pairs = [("one [noise] two", "<|en|>one two"), ("three <SIL>", "three"), ("four", "four")]
    removed, kept = _score(*pairs), _score(*pairs, keep_markup=True)
    assert (removed.overall.value, kept.overall.value) == (0, 50)
    assert removed.as_dict()["markup"] == {"references": 2, "responses": 1}
    assert removed.extras.tables[0].notes == ["Markup was removed from 2 references and 1 response."]
    assert "was kept" in kept.extras.tables[0].notes[0]


def test_a_tag_read_aloud_is_an_error():
    assert _score(("so [cough] good", "so cough good")).overall.value == 50


def test_changed_rules_are_new_recipes_and_unchanged_ones_are_not():
    def settings(language, **options):
        return SUITE.recipe(language, SimpleNamespace(options=Options(**options))).settings

    first = {"rule": 1, "normaliser": "case and punctuation", "tokens": "words"}
    assert settings("en", keep_markup=True) == first
    assert first != settings("tr", keep_markup=True)
    assert "markup" in settings("en")
    assert settings("en", keep_markup=True, normaliser="lenient") != first | {"normaliser": "lenient"}


@pytest.mark.parametrize(
    ("language", "reference", "response"),
    [("tr", "ILIK İL", "ılık il"), ("hy", "Ո՞ւր ես", "ուր ես"), ("bn", "এল৷", "এল")],
)
def test_case_and_punctuation_follow_the_language(language, reference, response):
    assert _score((reference, response), language=language).overall.value == 0


@pytest.mark.parametrize(
    ("reference", "response", "counts"),
    [
        ("i { um / uh / @ } think", "i think", (0, 2)),
        ("i {um/uh/@} think", "I, uh, think", (0, 3)),
        ("{ we're / we { are / were } } here", "we were there", (1, 3)),
        ("{ and/or / either } b <sil>", "and or b", (0, 3)),
        ("a { b c / d } e", None, (3, 3)),
        ("{ uh / @ }", "", (0, 0)),
    ],
)
def test_an_alternation_takes_the_reading_with_fewest_errors(reference, response, counts):
    assert _counts((reference, response)) == counts


def test_alternations_and_numerals_choose_together():
    assert _counts(("{ at / @ } -5", "negative five"), normaliser="lenient") == (0, 2)


def test_the_best_reading_is_as_good_as_any_that_a_full_search_finds():
    rng = random.Random(0)
    for _ in range(60):
        slots = [[rng.choices("abc", k=rng.randrange(3)) for _ in range(2)] for _ in range(4)]
        heard = rng.choices("abc", k=rng.randrange(7))
        reference = "a " + " ".join(f"{{ {' / '.join(' '.join(w) or '@' for w in slot)} }}" for slot in slots)
        tried = [count_edits(["a", *itertools.chain(*way)], heard) for way in itertools.product(*slots)]
        fewest = min(each.substitutions + each.deletions + each.insertions for each in tried)
        assert _counts((reference, " ".join(heard)))[0] == fewest


def test_hundreds_of_alternations_are_no_trouble():
    assert _counts(("{ a / b / @ } c " * 200, "b c c " * 100)) == (0, 300)


@pytest.mark.parametrize("text", ["a { b / c", "a } b {"])
def test_unpaired_braces_are_refused(text):
    with pytest.raises(InputError, match="braces"):
        parse_alternations(text)
