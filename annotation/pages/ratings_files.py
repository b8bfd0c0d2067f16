"""Uploading ratings from elsewhere, and their report."""

from dataclasses import replace
from typing import Any, cast
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.form_parts import form_fields
from annotation.models import RatingsFile
from annotation.pages import downloads
from annotation.ratings_files.uploads import analyze_kept, in_form_words, keep_upload
from autometrics.errors import InputError
from autometrics.options import RatingsOptions, declared


class RatingsForm(forms.Form):
    file = forms.FileField(label="Ratings", help_text="CSV, TSV, Excel (.xlsx) or JSON, up to 100 MB.")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields |= form_fields(RatingsOptions)

    def options(self) -> RatingsOptions:
        return RatingsOptions(**{name: self.cleaned_data[name] for name in declared(RatingsOptions)})


@login_required
def upload(request: HttpRequest) -> HttpResponse:
    form = RatingsForm(request.POST, request.FILES) if request.method == "POST" else RatingsForm()
    if form.is_valid():
        try:
            owner = cast(User, request.user)
            return redirect(
                keep_upload(owner=owner, upload=form.cleaned_data["file"], options=form.options())
            )
        except InputError as error:
            form.add_error("file", in_form_words(str(error)).splitlines())
    return render(
        request, "ratings_files/upload.html", {"form": form, "files": _own(request).defer("content")}
    )


@login_required
def report(request: HttpRequest, pk: int, name: str = "") -> HttpResponseBase:
    """The page, or with a `name` one of its files."""
    kept = get_object_or_404(_own(request), pk=pk)
    try:
        analyzed = analyze_kept(kept)
    except InputError as error:
        # A file is read again on each visit, by checks that may be stricter than those it was kept under.
        messages.error(request, f"{in_form_words(str(error))} Then upload it again.")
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
        "notes": [in_form_words(note) for note in analyzed.notes],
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
