#!/usr/bin/env python
"""Django's management commands, for contributors. Users run `earwitness`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    # Django sets itself up, after reading any --settings.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    execute_from_command_line(sys.argv)
