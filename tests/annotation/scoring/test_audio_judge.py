import statistics

import numpy as np
import pytest
from django.urls import reverse

from annotation.api.tokens import make_token
from annotation.audio_store import load_sound
from annotation.backups.archive import portable_rows
from annotation.listening.kinds.base import usual_questions
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Output, ScoringSettings, Turn
from annotation.reports.current import build_report
from annotation.results.correlations import _beside_rival
from annotation.scoring.control import configure_scoring
from annotation.stats.table import RatingTable
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import text_of
from tests.audio_judge_mock import guide_in, pitches_in, point_at, text_in
from tests.factories import make_study
from tests.jobs import run_pending
from tests.mock_llm import MockLlm, completion, scored
from tests.reports import metric_results

SETTINGS = {"normaliser": "seed", "precision": "float32", "judge_repeats": 1, "judge_concurrency": 4}


@pytest.fixture(autouse=True)
def llm(monkeypatch, recogniser):
    with MockLlm(lambda request: scored(1)) as mock:
        point_at(mock, monkeypatch)
        yield mock


def switch_on(client, study, **fields):
    reply = client.post(
        reverse("scoring_settings", args=[study.slug]), SETTINGS | {"metrics": "audio_judge"} | fields
    )
    run_pending()
    return reply


def test_it_asks_the_tests_own_question_and_stands_beside_the_raters(admin_client, study, llm, recogniser):
    test = make_open_test(study, kind="mos")
    test.questions[0] |= {"text": 'Is it "warm"?\n很暖', "labels": {"1": "Icy", "5": "Cosy"}}
    test.save()
    rate(test, lambda output, question: 5 if output.system.name == "alpha" else 2)
    Turn.objects.create(item=study.items.get(key="utt0"), position=0, text="Hello there.")
    switch_on(admin_client, study)
    assert (len(llm.requests), recogniser.calls) == (6, 0)
    assert all('Is it "warm"?\n很暖 1: Icy. 5: Cosy.' in text_in(request) for request in llm.requests)
    assert sum("earlier_turns" in guide_in(request) for request in llm.requests) == 2
    [found] = build_report(study, test).correlated.values()
    assert (found.metric.name, len(found.values)) == ("Audio judge (a model)", 6)
    assert "Rated by a model, not by people" in text_of(admin_client, study)


@pytest.mark.parametrize(
    ("kind", "parts", "scale"),
    [
        ("similarity", ["reference", "clip"], "1 to 5"),
        ("mushra", ["reference", "clip"], "0 to 100"),
        ("preference", ["A", "B"], "-1 to 1"),
    ],
)
def test_each_kind_lends_its_scale_and_what_is_heard(admin_client, llm, kind, parts, scale):
    study = make_study(prompts=True, items=2)
    reference = study.systems.get(name="alpha") if kind == "mushra" else None
    test = make_open_test(study, kind=kind, reference_system=reference)
    make_open_test(study, kind="mos")
    switch_on(admin_client, study, audio_judge_test=test.pk)
    assert {(*pitches_in(request), scale in text_in(request)) for request in llm.requests} == {(*parts, True)}
    assert len(metric_results(study)[0].values) == 4


def test_a_comparison_reports_how_often_the_order_mattered(admin_client, study):
    test = make_open_test(study, kind="comparative")
    rate(test, lambda output, question: 1 if output.system.name == "alpha" else -1)
    switch_on(admin_client, study, audio_judge_against="beta")
    totals = metric_results(study)[0].systems[study.systems.get(name="alpha").pk].totals
    assert (totals["pairs"], totals["order_changed"]) == (3, 3)
    [found] = build_report(study, test).correlated.values()
    assert (found.systems, [*found.values], [*found.means]) == ({"alpha": (0, 2)}, [0] * 3, [2] * 3)
    assert "The order changed the answer" in text_of(admin_client, study)


def test_peoples_answers_about_pairs_become_each_systems_lead_over_the_rival():
    table = RatingTable.from_rows([(1, "base", "u", 2), (2, "new", "u", 3), (3, "other", "u", 1)])
    paired = type(table)(**vars(table) | {"versus": table.system[[1, 0, 1]]})
    found = _beside_rival(paired, "base")
    assert ([found.system_names[code] for code in found.system], list(found.score)) == (["new"] * 2, [-2, 3])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"audio_judge_against": "gamma"}, "Choose from: alpha, beta"),
        ({"audio_judge_rubric": "?"}, "not valid TOML"),
    ],
)
def test_settings_that_cannot_work_are_refused(admin_client, study, llm, fields, cause):
    assert cause in switch_on(admin_client, study, **fields).text
    assert llm.requests == []


def test_an_archive_carries_no_address_or_function(study):
    configure_scoring(
        study,
        metrics=[],
        audio_judge_url="http://127.0.0.1/v1",
        audio_judge_function="a:b",
        audio_judge_model="m",
    )
    assert [row["options"] for row in portable_rows(ScoringSettings.objects.all())] == [
        {"audio_judge_model": "m"}
    ]


@pytest.mark.parametrize(("kind", "against"), [("cmos", ""), ("comparative", "alpha")])
def test_the_built_in_questions_are_a_default_tests_so_copying_it_costs_nothing(
    admin_client, study, llm, kind, against
):
    switch_on(admin_client, study, audio_judge_against=against)
    paid = len(llm.requests)
    make_open_test(study, kind=kind)
    switch_on(admin_client, study, audio_judge_against=against)
    assert (len(metric_results(study)), len(llm.requests)) == (2, paid)


@pytest.mark.parametrize(
    ("field", "line"),
    [("judge_rubric", 'instructions = "{}"'), ("audio_judge_rubric", '[questions]\nq = "{}"')],
)
def test_the_page_refuses_a_placeholder_that_no_item_fills(admin_client, study, llm, field, line):
    def save(question):
        return switch_on(
            admin_client,
            study,
            **{field: 'name = "n"\nversion = 1\nscale = [1, 5]\n' + line.format(question)},
        )

    study.items.update(tags=["emotion=sad"])
    assert "holds {mood}" in save("Is it {mood}?").context["form"].errors[field][0]
    assert not llm.requests
    assert save("Is it {emotion}?").status_code == 302


@pytest.mark.parametrize("language", ["en", "zh"])
def test_instruction_following_stands_beside_the_raters_answers_to_that_question(admin_client, llm, language):
    study = make_study(language=language, items=6)
    study.items.update(instruction="Speak low. 低声说。")
    test = create_test(
        study=study,
        name="Styles",
        kind="mos",
        volume_step=False,
        training=False,
        gold_checks=False,
        repeats=False,
    )
    test.questions = usual_questions(test, ["instruction_following"])
    test.save()
    open_test(test, wait=True)
    pitches = {each.pk: pitch_of(each) for each in Output.objects.all()}
    middle = statistics.median(pitches.values())
    # The raters find the low voices obedient, and only the high ones natural.
    rate(
        test,
        lambda output, question: (
            5 if (pitches[output.pk] < middle) == (question == "instruction_following") else 1
        ),
    )
    llm.answer = lambda request: completion("yes" if pitches_in(request)["clip"] < middle else "no")
    switch_on(admin_client, study, metrics="instruction_following")
    [found] = build_report(study, test).correlated.values()
    assert (found.human_name, found.by_clip.spearman.value) == ("Instruction following", pytest.approx(1))
    assert {guide_in(request)["instruction"] for request in llm.requests} == {"Speak low. 低声说。"}


def test_a_study_passes_over_items_with_no_instruction(admin_client, llm):
    study = make_study(items=3)
    study.items.filter(pk=study.items.first().pk).update(instruction="Speak low.")
    llm.answer = lambda request: completion("yes")
    switch_on(admin_client, study, metrics="instruction_following")
    [found] = [each for each in metric_results(study) if each.key == "instruction_following"]
    assert {(each.n, each.missing, each.failed, each.pending) for each in found.systems.values()} == {
        (1, 0, 0, 0)
    }


def pitch_of(output):
    sound = load_sound(output.audio_id)
    return np.abs(np.fft.rfft(sound.samples, sound.rate)).argmax()


def test_the_win_rate_stands_beside_the_comparative_score(admin_client, admin_user, study, llm):
    switch_on(admin_client, study, audio_judge_against="alpha")
    assert "win rate 0.50 [" in text_of(admin_client, study)
    rows = admin_client.get(
        f"/api/v1/studies/{study.slug}/scoring/results/",
        headers={"Authorization": f"Bearer {make_token(admin_user, 't')}"},
    ).json()["results"]
    assert {row["system"]: row["totals"].get("win_rate") for row in rows} == {"alpha": None, "beta": 0.5}


def test_no_stored_setting_sends_a_workers_keys_to_another_server(study, llm, monkeypatch):
    monkeypatch.setenv("EARWITNESS_JUDGE_URL", llm.url)
    for name in ("EARWITNESS_JUDGE_KEY", "EARWITNESS_AUDIO_JUDGE_KEY"):
        monkeypatch.setenv(name, "the-secret")
    with MockLlm() as other:
        configure_scoring(
            study, metrics=["judge", "audio_judge"], judge_url=other.url, audio_judge_url=other.url
        )
        run_pending()
    assert not other.requests
    assert {request.body["model"] for request in llm.requests} > {"ears"}
