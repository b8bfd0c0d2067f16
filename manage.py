#!/usr/bin/env python
"""Django's management commands, for contributors. Users run `earwitness`."""

import sys

from django.core.management import execute_from_command_line

from evalsite.startup import choose_settings

if __name__ == "__main__":
    choose_settings()  # Django sets itself up, after reading any --settings
    execute_from_command_line(sys.argv)
