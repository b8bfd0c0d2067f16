"""The kinds of test. A module here with a `KIND` is one, and no other code asks for a kind by name."""

from importlib import import_module
from pkgutil import iter_modules

from annotation.listening.kinds.base import register

_OFFERED_FIRST = ("cmos", "mos", "comparative", "preference", "similarity", "mushra", "choice")

for _name in dict.fromkeys([*_OFFERED_FIRST, *(module.name for module in iter_modules(__path__))]):
    if _kind := getattr(import_module(f"{__name__}.{_name}"), "KIND", None):
        register(_kind)
