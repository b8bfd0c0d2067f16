"""The pages that play clips: the grid of items by systems, one item, and the audio itself."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from annotation.audio_store import audio_response, media_type
from annotation.listening.kinds.audit import told_to_the_judge
from annotation.listening.kinds.base import kind_of
from annotation.models import Audio, Study
from annotation.pages.clips import add_comments, clip_facts
from annotation.pages.listen_order import ListenForm
from annotation.pages.navigation import choice_of, render_page
from annotation.pages.timeline import timelines
from annotation.studies.access import is_visitor, keep_blind, study_reader
from autometrics.ordering import group_values

_CLIPS_PER_PAGE = 200
_FEWEST_ROWS, _MOST_ROWS = 10, 50


@study_reader
def listen(request: HttpRequest, study: Study) -> HttpResponse:
    choice = choice_of(request, study)
    form = ListenForm(request, choice, choice.first_set)
    size = min(_MOST_ROWS, max(_FEWEST_ROWS, _CLIPS_PER_PAGE // (len(form.columns) or 1)))
    page = Paginator(form.item_ids, size).get_page(request.GET.get("page"))
    by_id = study.items.prefetch_related("speaker_prompts").in_bulk(list(page))
    items = [by_id[pk] for pk in page if pk in by_id]
    clips = clip_facts(study, items, form.test, form.columns)
    takes = group_values(((clip.output.item_id, clip.output.system_id), clip) for clip in clips)
    return render_page(
        request,
        study,
        "studies/listen.html",
        choice=choice,
        form=form,
        page=page,
        rows=[(item, [(system, takes[item.pk, system.pk]) for system in form.columns]) for item in items],
        hidden_items=study.items.filter(test_set=form.test_set).count() - form.items.count(),
    )


@study_reader
def item(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    shown, choice = get_object_or_404(study.items, pk=pk), choice_of(request, study)
    keep_blind(request, study, study.items.filter(pk=pk))
    form = ListenForm(request, choice, shown.test_set)
    clips = clip_facts(study, [shown], form.test, study.systems.all())
    for clip, timeline in zip(clips, timelines(shown, [clip.details for clip in clips]), strict=True):
        clip.timeline = timeline
    if form.test and not is_visitor(request, study):
        add_comments(clips, shown, form.test)
    in_order = [None, *form.item_ids, None]
    place = in_order.index(pk) if pk in in_order else None
    return render_page(
        request,
        study,
        "studies/item.html",
        choice=choice,
        item=shown,
        told=told_to_the_judge(shown),
        clips=clips,
        has_timelines=any(clip.timeline for clip in clips),
        unanswered=study.systems.filter(retired=False).exclude(outputs__item=shown),
        test=form.test,
        kind=kind_of(form.test) if form.test else None,
        previous=place and in_order[place - 1],
        following=place and in_order[place + 1],
    )


@study_reader
def audio(request: HttpRequest, study: Study, pk: int, sha256: str) -> HttpResponse:
    owns = Q(prompt_audio=sha256) | Q(input_audio=sha256) | Q(outputs__audio=sha256) | Q(turns__audio=sha256)
    if not study.items.filter(owns | Q(speaker_prompts__audio=sha256), pk=pk).exists():
        raise Http404
    keep_blind(request, study, study.items.filter(pk=pk))
    return audio_response(request, sha256, Audio.objects.get(pk=sha256).size, media_type(sha256))
