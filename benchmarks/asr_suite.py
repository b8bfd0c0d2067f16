"""`bench score asr` beside jiwer alone, on the same lines. Each is a whole process, with an empty cache.

python -m benchmarks.asr_suite [LINES]
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

_RUNS = 3
_JIWER = """
import sys, jiwer
said, heard = ([line.split(" ", 1)[1].strip() for line in open(name)] for name in sys.argv[1:])
print(100 * jiwer.wer(said, heard))
"""
_WORDS = (
    "the of and to in he was that it his her with as had you for she not at but be on they him is all said "
    "so have from which by there were when one would this their them what little upon into time very could"
)


def write_lines(folder: Path, lines: int) -> list[str]:
    """Twenty words each on average, as in LibriSpeech, with one in twenty wrong."""
    rng, words = random.Random(0), _WORDS.upper().split()
    said = [rng.choices(words, k=rng.randint(5, 35)) for _ in range(lines)]
    heard = [[rng.choice(words) if rng.random() < 0.05 else word for word in line] for line in said]
    for name, texts in ("ref.txt", said), ("hyp.txt", heard):
        (folder / name).write_text("".join(f"utt_{n} {' '.join(text)}\n" for n, text in enumerate(texts)))
    return [str(folder / "ref.txt"), str(folder / "hyp.txt")]


def timed(*arguments: str) -> tuple[float, str]:
    """The processor's seconds, which other work on the machine hardly moves, and what was printed."""
    with tempfile.TemporaryDirectory() as home:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = {**os.environ, "EARWITNESS_HOME": home}
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout.decode()


def main(lines: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = write_lines(Path(folder), lines)
        command = ["-c", "from evalsite.cli import main; main()", "bench", "score", "asr", *files]
        runs = [(timed("-c", _JIWER, *files), timed(*command)) for _ in range(_RUNS)]
    (alone, rate), (ours, printed) = map(min, zip(*runs, strict=True))
    if f"{float(rate):.4f}%" not in printed:
        sys.exit(f"jiwer gives {rate}, and Earwitness:\n{printed}")
    figures = {"lines": lines, "jiwer_seconds": alone, "seconds": ours, "times_jiwer": ours / alone}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
