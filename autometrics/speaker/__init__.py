"""Speaker embeddings. Torch is imported only when a model is loaded."""

from autometrics.reading.embeddings import Embedding as Embedding
from autometrics.reading.embeddings import cosine as cosine
from autometrics.reading.embeddings import read_embedding as read_embedding
from autometrics.speaker.models import DEFAULT_MODEL as DEFAULT_MODEL
from autometrics.speaker.models import SpeakerModel as SpeakerModel
from autometrics.speaker.models import find_speaker_model as find_speaker_model
