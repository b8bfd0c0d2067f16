import json


def test_doctor_tells_usable_parts_from_those_that_need_supplying(earwitness, tmp_path):
    absent = ["--asr", tmp_path / "whisper", "--speaker", tmp_path / "wavlm.pth"]
    absent += ["--utmos", tmp_path / "utmos.pt"]
    no_judge = dict.fromkeys(
        ["OPENAI_API_KEY", "OPENAI_BASE_URL", "EARWITNESS_JUDGE_KEY", "EARWITNESS_JUDGE_URL"], ""
    )
    run = earwitness("doctor", "--json", "--load", *absent, EARWITNESS_AUDIOBOX=str(tmp_path), **no_judge)
    findings = {finding["part"]: finding for finding in json.loads(run.stdout)}
    assert {part for part, finding in findings.items() if finding["status"] == "unusable"} == {
        "cer",
        "wer",
        "mer",
        "pinyin",
        "ss",
        "ss_worst",
        "speaker_accuracy",
        "cpwer",
        "judge",
        "audio_judge",
        "instruction_following",
        "utmos",
        *(f"audiobox_{axis}" for axis in ("ce", "cu", "pc", "pq")),
    }
    assert findings["dnsmos"]["status"] == findings["device"]["status"] == "works"
    assert "--speaker" in findings["ss"]["detail"]
    assert "OPENAI_API_KEY" in findings["judge"]["detail"]
