"""The workers' cache, in the database, so that no machine repeats another's transcript or paid request."""

from typing import Any

from annotation.models import CachedResult
from autometrics.cache import Cache
from autometrics.storing import storable


class SharedCache(Cache):
    def __init__(self) -> None:
        self.writes = 0

    def __exit__(self, *exception: object) -> None:
        pass

    def get(self, key: str) -> Any:
        return CachedResult.objects.filter(key=key).values_list("value", flat=True).first()

    def put(self, key: str, value: object) -> None:
        self.writes += 1
        CachedResult.objects.bulk_create(
            [CachedResult(key=key, value=storable(value))],
            update_conflicts=True,
            update_fields=["value"],
            unique_fields=["key"],
        )
