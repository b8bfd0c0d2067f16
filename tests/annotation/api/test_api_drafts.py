import pytest

TESTS = "/api/v1/studies/voices/tests/"


@pytest.mark.parametrize("given", [{"reference_system": "alpha"}, {"items_per_rater": 5}])
def test_a_field_that_the_kind_or_design_does_not_use_is_refused(api, study, given):
    reply = api.post(TESTS, given)
    assert (reply.status_code, list(reply.json()["fields"])) == (400, list(given))
    assert not study.tests.exists()
    assert (
        api.post(
            TESTS, given | {"kind": "mushra", "design": "spread", "reference_system": "alpha"}
        ).status_code
        == 201
    )


def test_a_retired_system_is_taken_only_by_name(api, study):
    study.systems.filter(name="beta").update(retired=True)
    assert api.post(TESTS, {}).json()["systems"] == ["alpha"]
    assert api.post(TESTS, {"systems": ["alpha", "beta"]}).json()["systems"] == ["alpha", "beta"]


def test_the_cap_is_set_in_the_draft_and_changed_or_lifted_later(api):
    draft = api.post(TESTS, {"open_link_cap": 40}).json()
    recruiting = f"{TESTS}{draft['id']}/recruiting/"
    assert api.patch(recruiting, {"completion_code": "C1"}).json()["open_link_cap"] == 40
    assert api.patch(recruiting, {"open_link_cap": 0}).status_code == 400
    assert api.patch(recruiting, {"open_link_cap": None}).json() == {
        "open_link_cap": None,
        "completion_code": "C1",
        "screen_out_code": "",
        "places_taken": 0,
    }


def test_a_draft_takes_a_baseline_and_causes_to_mark(api):
    draft = api.post(TESTS, {"baseline": "beta", "allow_marks": True, "causes": ["Accent"]}).json()
    assert (draft["baseline"], draft["allow_marks"], draft["causes"]) == ("beta", True, ["Accent"])
    assert len(api.post(TESTS, {"allow_marks": True}).json()["causes"]) == 6
    for unusable in ({"causes": ["Accent"]}, {"baseline": "gamma"}, {"baseline": "beta", "kind": "mos"}):
        assert api.post(TESTS, unusable).status_code == 400
