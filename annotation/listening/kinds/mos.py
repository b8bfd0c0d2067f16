from annotation.listening.kinds.base import Kind, Layout
from annotation.listening.kinds.questions import NATURALNESS, ONE_CLIP

KIND = Kind(
    key="mos",
    name="MOS",
    summary="One clip at a time, from 1 to 5.",
    low=1,
    high=5,
    layout=Layout.SINGLE,
    questions=[NATURALNESS],
    task=ONE_CLIP,
    method="a mean opinion score (MOS) test, in which each page held one clip",
)
