"""A user's choices for a scoring run."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Options:
    """A blank model falls back on its environment variable, and then on the protocol's default."""

    asr: str = ""
    asr_zh: str = ""
    """For Mandarin alone; it wins over `asr`."""
    normaliser: str = "seed"
    precision: str = "float32"
    speaker: str = ""
    judge_model: str = ""
    judge_url: str = ""
    judge_rubric: str = ""
    """The text of a rubric file, in place of the built-in ones."""
    judge_repeats: int = 1
    judge_concurrency: int = 8
    keep_markup: bool = False
    """Counts tags and control tokens as speech."""
    utmos: str = ""
    """The checkpoint's file."""
    audio_judge_model: str = ""
    audio_judge_url: str = ""
    audio_judge_dialect: str = ""
    audio_judge_function: str = ""
    audio_judge_rubric: str = ""
    """The text of a rubric file, in place of the built-in ones."""
    audio_judge_against: str = ""
    """The system whose clips the audio judge hears beside each of the others'."""
