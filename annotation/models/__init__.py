from annotation.models.accounts import ApiToken, AttemptCount, AuditEntry, Invitation, ReadOnlyLink
from annotation.models.batches import Batch
from annotation.models.jobs import Job
from annotation.models.listening import Clip, ListeningTest, Recording
from annotation.models.ratings import Rater, Rating, RatingsFile, Sitting, Trial
from annotation.models.scores import CachedResult, Recipe, Score, ScoringSettings, StudyMetric
from annotation.models.studies import Audio, Item, Membership, Output, SpeakerPrompt, Study, System, Turn
