"""Uploading ratings from elsewhere, and their report."""

import re
import zlib
from dataclasses import asdict, fields, replace
from typing import Any, cast
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.form_parts import as_path, form_fields
from annotation.models import RatingsFile
from annotation.pages import downloads
from annotation.ratings_files.reading import Analyzed, analyze_file
from annotation.results.result import listed
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

_LARGEST_MB = 100
_OPTION = rf"--(?:{'|'.join(each.name.replace('_', '-') for each in fields(RatingsOptions))})(?![\w-])"
_OPTIONS = re.compile(rf"(?<= ){_OPTION}(?:(?:,| and) {_OPTION})*")


class RatingsForm(forms.Form):
    file = forms.FileField(label="Ratings", help_text="CSV, TSV, Excel (.xlsx) or JSON, up to 100 MB.")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields |= form_fields(RatingsOptions)


@login_required
def upload(request: HttpRequest) -> HttpResponse:
    form = RatingsForm(request.POST, request.FILES) if request.method == "POST" else RatingsForm()
    if form.is_valid():
        owner, file = cast(User, request.user), form.cleaned_data.pop("file")
        try:
            return redirect(keep_upload(owner, file, RatingsOptions(**form.cleaned_data)))
        except InputError as error:
            form.add_error("file", _in_form_words(str(error)).splitlines())
    return render(
        request, "ratings_files/upload.html", {"form": form, "files": _own(request).defer("content")}
    )


@login_required
def report(request: HttpRequest, pk: int, name: str = "") -> HttpResponseBase:
    """The page, or with a `name` one of its files."""
    kept = get_object_or_404(_own(request), pk=pk)
    try:
        analyzed = _analyze(zlib.decompress(kept.content), kept.name, RatingsOptions(**kept.options))
    except InputError as error:
        # A file is read again on each visit, by checks that may be stricter than those it was kept under.
        messages.error(request, f"{_in_form_words(str(error))} Then upload it again.")
        return redirect("outside_upload")
    sets, asked = list(analyzed.by_set), request.GET.get("set")
    # A file can hold every set, and a page shows one.
    usual = None if name else sets[0]
    test_set = asked if asked in sets else usual
    document = replace(analyzed.report, test_set=test_set)
    if name:
        return downloads.download(request, document, name)
    context = {
        "kept": kept,
        "document": document,
        "sets": sets if sets[1:] else [],
        "download_base": f"{kept.get_absolute_url()}files/",
        "download_query": "?" + urlencode({"set": test_set}) if sets[1:] else "",
        "read_as": analyzed.read_as,
        "notes": [_in_form_words(note) for note in analyzed.notes],
    }
    return render(request, "ratings_files/report.html", context)


@login_required
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    kept = get_object_or_404(_own(request).defer("content"), pk=pk)
    if request.method != "POST":
        return render(request, "ratings_files/delete.html", {"kept": kept})
    kept.delete()
    messages.success(request, f"Deleted {kept.name} and its report.")
    return redirect("outside_upload")


def _own(request: HttpRequest) -> QuerySet[RatingsFile]:
    return RatingsFile.objects.filter(owner=cast(User, request.user))


def keep_upload(owner: User, upload: UploadedFile, options: RatingsOptions) -> RatingsFile:
    """A file that cannot be analysed raises InputError and is not kept."""
    name = upload.name or "ratings"
    if (upload.size or 0) > _LARGEST_MB * 10**6:
        raise InputError(f"{name} is over the limit of {_LARGEST_MB} MB. Use `earwitness analyze`.")
    content = upload.read()
    found = _analyze(content, name, options).by_set.values()
    return RatingsFile.objects.create(
        owner=owner,
        name=name,
        content=zlib.compress(content, 1),
        options=asdict(options),
        ratings=sum(len(each.headline.ratings) for each in found),
        simulated=any(each.simulated for each in found),
    )


def _in_form_words(message: str) -> str:
    """The reader's messages name the command's options, and the upload form has a field for each."""

    def fields_of(found: re.Match[str]) -> str:
        labels = [f"“{name[2:].replace('-', ' ').capitalize()}”" for name in re.findall(_OPTION, found[0])]
        return f"the upload form’s {listed(labels)} field{'s' * (len(labels) > 1)}"

    return _OPTIONS.sub(fields_of, re.sub(r"--set\b", "--test-set", message))


def _analyze(content: bytes, name: str, options: RatingsOptions) -> Analyzed:
    with as_path(SimpleUploadedFile("ratings", content)) as path:
        return analyze_file(path, options, name=name, reword=_in_form_words)
