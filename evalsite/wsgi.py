"""The web application, with all that raters' requests need loaded before the first of them waits."""

import gc

from django.conf import settings
from django.core.files.storage import storages
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from django.template import Engine
from django.urls import reverse
from django.utils import formats, translation
from django.utils.module_loading import import_string

from evalsite.startup import set_up_django

_PAGE_LANGUAGES = ("en", "zh-hans")


def warm_up() -> None:
    """It opens no connection, so the process may fork afterwards."""
    from annotation.listening.sitting.joining import first_languages

    engine = Engine.get_default()
    engine.get_template("rater/trial.html")
    engine.template_context_processors  # noqa: B018  Reading it imports them.
    for language in _PAGE_LANGUAGES:
        with translation.override(language):
            reverse("rate", args=["x"])  # imports every view
            formats.get_format_modules(language)
    first_languages("en", written_in="zh")
    import_string(settings.MESSAGE_STORAGE)
    import_string(settings.SESSION_SERIALIZER)
    connection.ops.compiler("SQLCompiler")
    storages["default"]


set_up_django()
application = WSGIHandler()
warm_up()
# Collecting garbage writes to every object, which would give each forked web process a copy of its own.
gc.freeze()
