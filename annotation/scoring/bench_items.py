"""A study's items as the suites know them."""

from annotation.models import Item, Study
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
