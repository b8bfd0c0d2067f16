import gc

from django.core.handlers.wsgi import WSGIHandler

from evalsite.startup import set_up_django
from evalsite.warm_up import warm_up

set_up_django()
application = WSGIHandler()
warm_up()
# Collecting garbage writes to every object, which would give each forked web process a copy of its own.
gc.freeze()
