from django.utils.translation import gettext_lazy as _

from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.kinds.questions import question

_SAME = _("How much does it sound like the same person as the reference? Ignore the words.")
_ALIKE = [_("Not at all"), _("Slightly"), _("Somewhat"), _("Very"), _("The same")]

KIND = Kind(
    key="similarity",
    name="Similarity",
    summary="The speaker prompt and one clip; how alike the voices are, from 1 to 5.",
    low=1,
    high=5,
    layout=Layout.SINGLE,
    has_reference=True,
    questions=[question("similarity", "Similarity", _("Similarity"), _SAME, enumerate(_ALIKE, 1))],
    task=_(
        "Each page has a reference voice and one clip. Their words may differ: listen to who is speaking."
    ),
    nothing_to_play="A similarity test needs items with a speaker prompt, and these systems have none.",
    method="a speaker similarity test, in which each page held the speaker prompt and one clip",
)
