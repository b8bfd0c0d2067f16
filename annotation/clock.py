"""The time that the listening rules go by. Settings choose its source; no request can."""

from datetime import datetime

from django.conf import settings
from django.utils.module_loading import import_string


def now() -> datetime:
    moment: datetime = import_string(settings.CLOCK)()
    return moment
