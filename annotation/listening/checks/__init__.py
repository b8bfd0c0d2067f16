"""The checks, by the purpose of their trials. Each module holds one's plan, audio and marking."""

from annotation.listening.checks import attention, gold, screening, unmarked
from annotation.listening.checks.base import Check
from annotation.models import Trial

FAILURES_THAT_EXCLUDE = 2

SCREENING: dict[str, screening.Screening] = {
    Trial.Purpose.VOLUME: screening.Volume(),
    Trial.Purpose.HEADPHONES: screening.Headphones(),
    Trial.Purpose.DICTATION: screening.Dictation(),
}
# Each draws on the seed in turn, so another order gives other plans.
CHECKS: dict[str, Check] = {
    Trial.Purpose.GOLD: gold.Gold(),
    Trial.Purpose.REPEAT: unmarked.Repeat(),
    Trial.Purpose.TRAINING: unmarked.Training(),
    # After the others, as it blends in with all the pages before it.
    Trial.Purpose.ATTENTION: attention.Attention(),
    **SCREENING,
}
