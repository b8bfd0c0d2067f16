"""The verdict of a test that compared each system with a baseline alone. Needs no database."""

from collections.abc import Sequence

from annotation.reports.wording.sentences import listed
from annotation.stats.analysis import Difference


def baseline_verdict(baseline: str, pairs: Sequence[Difference]) -> list[str]:
    standings = {
        "{} {} reliably better than": [pair.a for pair in pairs if pair.reliable and pair.b == baseline],
        "{} {} reliably worse than": [pair.b for pair in pairs if pair.reliable and pair.a == baseline],
        "{} cannot yet be told apart from": [
            pair.b if pair.a == baseline else pair.a for pair in pairs if not pair.reliable
        ],
    }
    sentences = [
        f"{words.format(listed(names), 'is' if len(names) == 1 else 'are')} the baseline, {baseline}."
        for words, names in standings.items()
        if names
    ]
    return sentences + ["The other systems were not compared with each other."] * (len(pairs) > 1)
