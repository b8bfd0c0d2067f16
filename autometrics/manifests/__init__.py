"""Reading a batch: a folder or zip with a table of items and a folder of audio for each system."""

from autometrics.manifests.contents import Batch as Batch
from autometrics.manifests.contents import Item as Item
from autometrics.manifests.contents import Problem as Problem
from autometrics.manifests.contents import Severity as Severity
from autometrics.manifests.contents import Turn as Turn
from autometrics.manifests.contents import some_of as some_of
from autometrics.manifests.files import TABLE_SUFFIXES as TABLE_SUFFIXES
from autometrics.manifests.files import inner_path as inner_path
from autometrics.manifests.limits import LIMITS as LIMITS
from autometrics.manifests.limits import Limits as Limits
from autometrics.manifests.reading import open_batch as open_batch
