"""Where the real test data is."""

import os
from pathlib import Path

DATA = Path(os.environ.get("EARWITNESS_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
