"""StepEval-Audio-Paralinguistic's tasks, and its published results."""

from autometrics.reading.tables.header import column_key

# Each task's folder, and its column in the paper's order.
TASKS = {
    "gender": "Gender",
    "age": "Age",
    "voice_tone": "Timbre",
    "scene": "Scenario",
    "event": "Event",
    "emotions": "Emotion",
    "pitch": "Pitch",
    "rhythm": "Rhythm",
    "speed": "Speed",
    "voice_styles": "Style",
    "vocalsound": "Vocal",
}
ITEMS_PER_TASK = 50
# Per cent, by column. The first five are from arXiv 2507.16632, and the rest from stepfun-ai/Step-Audio2.
PUBLISHED = {
    "GPT-4o Audio": (18, 42, 34, 22, 14, 82, 40, 60, 58, 64, 44),
    "Kimi-Audio": (94, 50, 10, 30, 48, 66, 56, 40, 44, 54, 54),
    "Qwen-Omni": (40, 50, 16, 28, 42, 76, 32, 54, 50, 50, 48),
    "Step-Audio-AQAA": (70, 66, 18, 14, 14, 40, 38, 48, 54, 44, 0),
    "Step-Audio 2": (98, 92, 78, 64, 46, 72, 78, 70, 78, 84, 82),
    "Step-Audio 2, updated": (100, 96, 82, 78, 60, 86, 82, 86, 88, 88, 68),
    "Step-Audio 2 mini": (100, 94, 80, 78, 60, 82, 82, 68, 74, 86, 76),
}


def find_task(written: str) -> str | None:
    """The task's folder name, from that or its column, singular or plural."""
    wanted = _stem(written)
    return next((task for task, column in TASKS.items() if wanted in (_stem(task), _stem(column))), None)


def _stem(name: str) -> str:
    return column_key(name).replace("_", "").removesuffix("s")
