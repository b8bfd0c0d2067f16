"""The workers' cache, in the database, so that no machine repeats another's transcript or paid request."""

from typing import Any

from annotation.models import CachedResult
from autometrics.cache import Cache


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


def storable(value: Any) -> Any:
    """A model can emit NUL, which PostgreSQL's JSON cannot hold."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {key: storable(inner) for key, inner in value.items()}
    return [storable(inner) for inner in value] if isinstance(value, list | tuple) else value
