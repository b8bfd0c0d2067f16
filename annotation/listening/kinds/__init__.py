"""The kinds of test. No code outside this package asks for one by name."""

from annotation.listening.kinds.audit import VERDICT
from annotation.listening.kinds.base import register
from annotation.listening.kinds.choice import CHOICE
from annotation.listening.kinds.paired import ABX, COMPARATIVE, PREFERENCE, XAB
from annotation.listening.kinds.scored import CMOS, DMOS, MOS, MUSHRA, SIMILARITY

# In the order in which the form offers them.
for _kind in (CMOS, MOS, COMPARATIVE, PREFERENCE, SIMILARITY, MUSHRA, CHOICE, ABX, DMOS, XAB, VERDICT):
    register(_kind)
