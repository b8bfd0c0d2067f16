"""Which recipes a change of settings can alter. Only a worker works recipes out, and it may be paused."""

from collections.abc import Set

from annotation.models import StudyMetric
from annotation.scoring.stored import SUITE_PREFIX
from autometrics.metrics.audiobox import AXES
from autometrics.suites import find_suite

_HEARING = {"asr", "asr_zh", "precision"}
_JUDGING = {"judge_model", "judge_url", "judge_rubric", "judge_repeats"}
_LISTENING = {f"audio_judge_{name}" for name in ("model", "url", "dialect", "function", "rubric", "against")}
_COUNTING = {"normaliser", "keep_markup"}
_READS: dict[str, Set[str]] = {
    **dict.fromkeys(["duration", "loudness", "clipping", "dnsmos"], frozenset()),
    **dict.fromkeys(["cer", "wer", "pinyin"], _HEARING | _COUNTING),
    "speaking_rate": {"keep_markup"},
    "ss": {"speaker"},
    **{axis.key: frozenset() for axis in AXES},
    "utmos": {"utmos"},
    "judge": _HEARING | _JUDGING | {"keep_markup"},
    "audio_judge": _LISTENING | {"judge_repeats", "keep_markup"},
}


def is_reached(row: StudyMetric, changed: Set[str]) -> bool:
    """`changed` names fields of `Options`. A metric that is not listed, such as a plug-in, may read any."""
    changed = changed - {"judge_concurrency"} - (set() if row.language == "zh" else {"asr_zh"})
    if row.metric.startswith(SUITE_PREFIX) and row.recipe:
        judged = find_suite(row.metric.removeprefix(SUITE_PREFIX)).uses_judge
        heard = "asr" in row.recipe.settings
        return bool(changed & _COUNTING or (judged and changed & _JUDGING) or (heard and changed & _HEARING))
    return bool(changed & _READS.get(row.metric, changed))
