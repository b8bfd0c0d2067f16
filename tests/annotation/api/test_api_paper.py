import pytest

from annotation.listening.setup.lifecycle import close_test
from tests.annotation.listening.helpers import make_open_test
from tests.annotation.reports.helpers import store_error_rates

STUDY = "/api/v1/studies/voices/"
GATE = {"new": "beta", "against": "alpha", "margin": "wer=1"}


@pytest.fixture(autouse=True)
def _scored(study):
    store_error_rates(study, "wer", {"alpha": [10, 20], "beta": [30.5, 39.5]})


def test_the_gate_keeps_single_items_from_a_researcher_while_a_test_is_open(api, study, client_of):
    def worst(client):
        gate = client.get(STUDY + "compare/", GATE).json()
        assert (gate["verdict"], gate["checks"][0]["estimate"]) == ("fail", 20)
        return [each["item"] for each in gate["checks"][0]["worst_items"]]

    test, researcher = make_open_test(study), client_of("researcher")
    assert (worst(api), worst(researcher)) == (["utt0", "utt1"], [])
    close_test(test)
    assert worst(researcher) == ["utt0", "utt1"]


def test_the_table_takes_the_commands_options(api):
    reply = api.get(STUDY + "table.md", {"rows": "beta", "rename": "beta=Ours", "decimals": 0})
    assert "| Ours | **35 ± 57** |" in reply.content.decode()
    refusal = api.get(STUDY + "table.md", {"rows": "gamma"})
    assert (refusal.status_code, "no system 'gamma'" in refusal.json()["detail"]) == (400, True)
    assert "row: There is no such field" in api.get(STUDY + "table.md", {"row": "beta"}).json()["detail"]
    assert (
        "quoted: There is no such field" in api.get(STUDY + "table.md", {"quoted": "a.csv"}).json()["detail"]
    )
    assert api.get(STUDY + "table.pdf").status_code == 404
