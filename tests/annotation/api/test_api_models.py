from tests.annotation.listening.helpers import make_open_test
from tests.factories import make_study


def test_the_settings_take_utmos_and_copy_a_test_of_this_study_for_the_audio_judge(api, study):
    address = f"/api/v1/studies/{study.slug}/scoring/settings/"
    test = make_open_test(study, kind="mos")
    given = {"utmos": "/models/utmos.pt", "audio_judge_model": "ears", "audio_judge_test": test.pk}
    saved = api.patch(address, given).json()
    assert (saved["utmos"], saved["audio_judge_model"]) == ("/models/utmos.pt", "ears")
    assert "real person" in saved["audio_judge_rubric"]
    assert api.patch(address, {"audio_judge_test": make_open_test(make_study("Other")).pk}).status_code == 400
