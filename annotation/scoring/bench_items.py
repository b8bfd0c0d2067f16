"""A study's items as the suites know them."""

from typing import Any

from annotation.models import Item, Study
from autometrics.storing import storable
from autometrics.suites.data import BenchItem


def bench_items(study: Study) -> dict[int, BenchItem]:
    """By the item's id, in the order of the data. Their audio is in storage, so they have no path."""
    return {item.pk: bench_item(item) for item in study.items.order_by("pk")}


def bench_item(item: Item) -> BenchItem:
    return BenchItem(
        key=item.key,
        language=item.language,
        question=item.question,
        reference=item.reference,
        facts=item.facts,
        groups=dict(tag.split("=", 1) for tag in item.tags if "=" in tag),
        file_name=item.file_name,
    )


def item_fields(item: BenchItem) -> dict[str, Any]:
    """What decides an item's grade and groups, as the database gives it back."""
    fields = {
        "language": item.language,
        "question": item.question,
        "reference": item.reference,
        "facts": dict(item.facts),
        "tags": [f"{name}={value}" for name, value in item.groups.items()],
    }
    return {name: storable(value) for name, value in fields.items()}
