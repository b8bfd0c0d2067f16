from annotation.models import figure_cache
from annotation.models.accounts import AttemptCount, Invitation, ReadOnlyLink
from annotation.models.api import ApiToken
from annotation.models.audio import Audio
from annotation.models.audit import AuditEntry
from annotation.models.batches import Batch
from annotation.models.jobs import Job
from annotation.models.listening import Clip, ListeningTest, Recording
from annotation.models.ratings import Rater, Rating, Sitting, Trial
from annotation.models.ratings_files import RatingsFile
from annotation.models.scores import CachedResult, Recipe, Score, ScoringSettings, StudyMetric
from annotation.models.studies import Item, Membership, Output, SpeakerPrompt, Study, System, Turn
