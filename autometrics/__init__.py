import sys

from autometrics.moved import MovedFinder
from autometrics.moved.table import MOVED

sys.meta_path.insert(0, MovedFinder(MOVED))
