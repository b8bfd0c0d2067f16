"""Reading a batch: a folder or zip with a table of items and a folder of audio for each system."""

from autometrics.reading.batches.contents import Batch as Batch
from autometrics.reading.batches.contents import Item as Item
from autometrics.reading.batches.contents import Problem as Problem
from autometrics.reading.batches.contents import Severity as Severity
from autometrics.reading.batches.contents import Turn as Turn
from autometrics.reading.batches.contents import some_of as some_of
from autometrics.reading.batches.files import TABLE_SUFFIXES as TABLE_SUFFIXES
from autometrics.reading.batches.files import inner_path as inner_path
from autometrics.reading.batches.limits import LIMITS as LIMITS
from autometrics.reading.batches.limits import Limits as Limits
from autometrics.reading.batches.reading import open_batch as open_batch
