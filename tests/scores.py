"""The JSON of `earwitness score`, for a batch that a test opened itself."""

from annotation.results.figures import batch_as_dict
from annotation.results.joining import results_of
from annotation.results.sources import from_batch
from autometrics.scoring.batch import check_choices, score_batch


def scored_as_dict(batch, metrics, toolkit):
    check_choices(batch, metrics, toolkit.options)
    scores = score_batch(batch, metrics, toolkit)
    return batch_as_dict(scores, results_of(from_batch(scores)).scored)
