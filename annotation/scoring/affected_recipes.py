"""Which recipes a change of settings can alter. Only a worker works recipes out, and it may be paused."""

from collections.abc import Set

from annotation.models import StudyMetric
from annotation.scoring.stored import SUITE_PREFIX
from autometrics.metrics.predicted_quality import AXES
from autometrics.options import Options, declared
from autometrics.suites import find_suite

_COUNTING = {"normaliser", "markup"}
_PARTS_READ: dict[str, Set[str]] = {
    **dict.fromkeys(["duration", "loudness", "clipping", "dnsmos"], frozenset()),
    **dict.fromkeys(["cer", "wer", "pinyin"], _COUNTING | {"recogniser"}),
    "speaking_rate": {"markup"},
    "ss": {"speaker"},
    **{axis.key: frozenset() for axis in AXES},
    "utmos": {"utmos"},
    "judge": {"recogniser", "judge", "markup"},
    "audio_judge": {"audio_judge", "judge_repeats", "markup"},
}


def is_reached(row: StudyMetric, changed: Set[str]) -> bool:
    """`changed` names fields of `Options`. A metric that is not listed, such as a plug-in, may read any."""
    changed = changed - {"judge_concurrency"} - (set() if row.language == "zh" else {"asr_zh"})
    parts = {declared(Options)[name].part for name in changed} | changed
    if row.metric.startswith(SUITE_PREFIX) and row.recipe:
        judged = "judge" in parts and find_suite(row.metric.removeprefix(SUITE_PREFIX)).uses_judge
        return bool(parts & _COUNTING or judged or ("recogniser" in parts and "asr" in row.recipe.settings))
    return bool(parts & _PARTS_READ.get(row.metric, parts))
