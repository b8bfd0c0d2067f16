"""The steps that bring a release's rows up to date, to be run on today's tables."""

from importlib import import_module

from django.apps import apps

UPGRADE = import_module("annotation.migrations.0015_dialogues_excerpts_and_sharing").Upgrade(apps, "default")
