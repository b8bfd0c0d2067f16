"""An analysed file as the document that pages and exports show."""

from collections.abc import Callable

from django.utils.text import slugify

from annotation.ratings_files.reading import Analyzed
from annotation.reports.wording.document import Document


def document_of(analyzed: Analyzed, reword: Callable[[str], str] = str) -> Document:
    """`reword` suits the warnings, which name the command's options, to another way in."""
    title = analyzed.findings.about.title
    slug = slugify(title, allow_unicode=True) or "ratings"
    return Document(title, slug, analyzed.findings, cautions=[*map(reword, analyzed.warnings)])
