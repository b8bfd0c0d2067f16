from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import RatingsFile
from annotation.pages.ratings_file_forms import RatingsForm
from annotation.ratings_files.documents import document_of
from annotation.ratings_files.uploads import analyze_kept, in_form_words, keep_upload
from annotation.reports.formats.exports import download_response
from autometrics.errors import InputError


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
def report(request: HttpRequest, pk: int) -> HttpResponse:
    kept = get_object_or_404(_own(request), pk=pk)
    try:
        analyzed = analyze_kept(kept)
    except InputError as error:
        return _refused(request, error)
    context = {
        "kept": kept,
        "document": document_of(analyzed, in_form_words),
        "download_base": f"{kept.get_absolute_url()}files/",
        "download_query": "",
        "read_as": analyzed.read_as,
        "notes": [in_form_words(note) for note in analyzed.notes],
    }
    return render(request, "ratings_files/report.html", context)


@login_required
def download(request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
    try:
        analyzed = analyze_kept(get_object_or_404(_own(request), pk=pk))
    except InputError as error:
        return _refused(request, error)
    try:
        return download_response(document_of(analyzed, in_form_words), name, narrow="narrow" in request.GET)
    except KeyError:
        raise Http404("This report has no such file.") from None


@login_required
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    kept = get_object_or_404(_own(request).defer("content"), pk=pk)
    if request.method != "POST":
        return render(request, "ratings_files/delete.html", {"kept": kept})
    kept.delete()
    messages.success(request, f"Deleted {kept.name} and its report.")
    return redirect("outside_upload")


def _refused(request: HttpRequest, error: InputError) -> HttpResponse:
    """A file is read again on each visit, by checks that may be stricter than those it was kept under."""
    messages.error(request, f"{in_form_words(str(error))} Then upload it again.")
    return redirect("outside_upload")


def _own(request: HttpRequest) -> QuerySet[RatingsFile]:
    return RatingsFile.objects.filter(owner=cast(User, request.user))
