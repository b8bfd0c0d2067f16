"""A study's test sets."""

from annotation.models import Study
from autometrics.ordering import natural_order


def set_names(study: Study) -> list[str]:
    """A study with no named set has one that is called ''."""
    return sorted(study.items.values_list("test_set", flat=True).distinct(), key=natural_order) or [""]
