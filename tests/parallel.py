"""pytest-xdist's hooks. A worker has its own home from `tests.settings`, and database from pytest-django."""

import os

import pytest
from django.conf import settings

_MOST_WORKERS = 8
_SLOWEST_FIRST = ("installs", "models", "browser", "slow")


def pytest_xdist_auto_num_workers():
    """One more than the cores, because tests of browsers and servers often wait."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores + 1, _MOST_WORKERS)


def pytest_xdist_setupnodes(specs):
    for number, spec in enumerate(specs):
        # Models' threads spin while they wait for each other, which starves the other workers.
        spec.env |= {"OMP_NUM_THREADS": "1", **_own_services(number)}


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Files are handed out in this order, so no worker is left with a long one at the end."""
    if hasattr(config, "workerinput"):
        marked = {(item.path, mark.name) for item in items for mark in item.iter_markers()}
        items.sort(key=lambda item: [(item.path, name) not in marked for name in _SLOWEST_FIRST])


def _own_services(number):
    from benchmarks.services import new_bucket

    services = dict(settings.SERVICES)
    if broker := services.get("CELERY_BROKER_URL"):
        services["CELERY_BROKER_URL"] = f"{broker.rpartition('/')[0]}/{number}"
    if bucket := services.get("EARWITNESS_S3_BUCKET"):
        services |= new_bucket(dict(os.environ), f"{bucket}-worker-{number}")
    return services
