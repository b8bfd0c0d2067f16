"""What every page of a study shares: its tabs, and the chosen test set and listening test."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import template
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotation.listening.kinds.base import KINDS
from annotation.models import ListeningTest, Study
from annotation.reports.listening import NO_TEST, choose_test, usual_test
from annotation.studies.access import is_admin, is_visitor, must_stay_blind
from annotation.studies.sets import choose_set, set_names
from autometrics.errors import InputError

register = template.Library()
# A tag, or a line of what goes wrong, may mean nothing in another set.
_OF_ONE_SET = ("tag", "failure", "language", "item", "by", "group")


class Link(NamedTuple):
    text: str
    url: str
    is_current: bool = False


@dataclass(frozen=True)
class Choice:
    """What the reader chose. It travels in the address, so that one address always shows one thing."""

    study: Study
    test: ListeningTest | None = None
    test_set: str | None = None
    metrics_alone: bool = False

    @cached_property
    def all_sets(self) -> list[str]:
        return set_names(self.study)

    @cached_property
    def sets_by_test(self) -> dict[ListeningTest, set[str]]:
        """Newest first."""
        tests = self.study.tests.filter(kind__in=KINDS).order_by("-pk")
        played = list(tests.order_by().values_list("pk", "items__test_set").distinct())
        return {test: {name for pk, name in played if pk == test.pk} for test in tests}

    @property
    def sets(self) -> list[str]:
        return self.all_sets if self.test_set is None else [self.test_set]

    @property
    def first_set(self) -> str:
        """For a page that shows one set at a time."""
        played = self.sets_by_test[self.test] if self.test else ()
        return next((name for name in self.sets if name in played), self.sets[0])

    def test_for(self, test_set: str) -> ListeningTest | None:
        """The chosen test if it plays this set. Otherwise the set's newest with ratings, or its newest."""
        tests = [test for test, sets in self.sets_by_test.items() if test_set in sets]
        return self.test if self.metrics_alone or self.test in tests else usual_test(tests)

    @property
    def parameters(self) -> dict[str, str]:
        test = NO_TEST if self.metrics_alone else str(self.test.pk) if self.test else None
        return {name: value for name, value in (("test", test), ("set", self.test_set)) if value is not None}

    def for_report(self) -> tuple[ListeningTest | None, str | None]:
        """A report is about one test, or else about the metrics alone, whose sets can stand side by side."""
        if self.test_set is not None:
            return self.test_for(self.test_set), self.test_set
        return self.test or (None if self.metrics_alone else choose_test(self.study)), None

    def url(self, page: str, *arguments: object, **more: object) -> str:
        """The address of one of the study's pages, with this choice."""
        query = urlencode({k: v for k, v in (self.parameters | more).items() if v is not None}, doseq=True)
        return reverse(page, args=[self.study.slug, *arguments]) + (f"?{query}" if query else "")


@contextmanager
def errors_as_404() -> Iterator[None]:
    """For an address that names what the study lacks."""
    try:
        yield
    except InputError as error:
        raise Http404(str(error)) from None


@errors_as_404()
def choice_of(request: HttpRequest, study: Study, asked: Mapping[str, Any] | None = None) -> Choice:
    """That of the address, unless another is `asked` for."""
    asked = request.GET if asked is None else asked
    chosen = choose_test(study, test) if (test := asked.get("test")) else None
    return Choice(study, chosen, choose_set(study, None, asked.get("set")), bool(test) and chosen is None)


def render_page(request: HttpRequest, study: Study, name: str, **context: Any) -> HttpResponse:
    """With what the reader may see and do. `blind` keeps a clip's system from them."""
    reader = {
        "can_edit": is_admin(request.user, study),
        "is_visitor": is_visitor(request, study),
        "blind": must_stay_blind(request, study, study.items.all()),
    }
    return render(request, name, {"study": study, **reader, **context})


def _choice_for_links(context: template.RequestContext) -> Choice:
    """The session carries it across pages that have no use for it, such as Settings."""
    request, study = context.request, context["study"]
    key, choice = f"choice in study {study.pk}", context.get("choice")
    if not isinstance(choice, Choice):
        is_asked = {"test", "set"} & {*request.GET} and not context.get("keeps_choice")
        try:
            choice = choice_of(request, study, None if is_asked else request.session.get(key, {}))
        except Http404:  # deleted since
            choice = Choice(study)
    if request.session.get(key, {}) != choice.parameters:
        request.session[key] = choice.parameters
    return choice


@register.inclusion_tag("studies/_navigation.html", takes_context=True)
def study_navigation(context: template.RequestContext) -> dict[str, Any]:
    request, study = context.request, context["study"]
    choice = _choice_for_links(context)
    member, admin = not is_visitor(request, study), is_admin(request.user, study)
    has_systems, has_steps = study.systems.exists(), study.systems.exclude(run="").exclude(step=None).exists()

    def link(text: str, page: str, *under_it: str) -> Link:
        sections = (_section(reverse(page, args=[study.slug])), *under_it)
        return Link(text, choice.url(page), _section(request.path_info) in sections)

    tabs = [
        link("Overview", "study", "systems", "batches", "scoring"),
        link("Listen", "listen", "items"),
        link("Report", "report", "breakdown", "benchmark"),
        member and link("Listening tests", "test_list", "audits"),
        has_steps and link("Training run", "curves"),
        admin and link("Settings", "study_settings", "members", "invitations", "log", "archive", "delete"),
    ]
    tools = [link("Compare two systems", "compare"), link("Table for a paper", "paper_table")]
    tools += [link("Plan a test", "plan"), link("Share", "share")] if member else []
    return {"tabs": [tab for tab in tabs if tab], "tools": tools if has_systems else []}


def _section(address: str) -> str:
    """The first part after the study's."""
    return [*address.split("/"), "", ""][3]


@register.inclusion_tag("studies/_choice.html", takes_context=True)
def set_and_test(
    context: template.RequestContext, shown_set: str | None = None, *, with_tests: bool = True
) -> dict[str, Any]:
    """The buttons that change the choice. A page that shows one set at a time says which."""
    request, choice = context.request, context["choice"]

    def link(text: str, is_current: bool, test: str | None, test_set: str | None) -> Link:
        own = {"page", "test", "set", *(() if test_set == choice.test_set else _OF_ONE_SET)}
        query = {name: values for name, values in request.GET.lists() if name not in own}
        query |= {name: [value] for name, value in (("test", test), ("set", test_set)) if value is not None}
        return Link(text, f"?{urlencode(query, doseq=True)}", is_current)

    test_set = choice.test_set if shown_set is None else shown_set
    wanted, sets = choice.parameters.get("test"), []
    if len(choice.all_sets) > 1:
        sets = [link("All", test_set is None, wanted, None)] if shown_set is None else []
        sets += [link(name or "Unnamed", name == test_set, wanted, name) for name in choice.all_sets]
    in_sight = choice.all_sets if test_set is None else [test_set]
    used = {choice.test_for(name) for name in in_sight}
    kept_set = choice.test_set if shown_set is None else shown_set or None
    tests = [
        link(test.name, test in used, str(test.pk), kept_set)
        for test, played in reversed(choice.sets_by_test.items())
        if test.opened_at and played.intersection(in_sight)
    ]
    if tests and not choice.study.suite:
        tests.append(link("None: metrics only", choice.metrics_alone, NO_TEST, choice.test_set))
    return {"sets": sets, "tests": tests if with_tests else []}


@register.simple_tag(takes_context=True)
def page_url(context: template.RequestContext, page: str, *arguments: object, **more: object) -> str:
    """As `url`, for one of this study's pages, with the reader's choice."""
    return _choice_for_links(context).url(page, *arguments, **more)


@register.simple_tag(takes_context=True)
def clips_url(context: template.RequestContext, clips: Mapping[str, str], test: int | None) -> str:
    """The Listen page for a figure's clips, with the ratings of the figure's own test."""
    asked = {name: value for name, value in clips.items() if value}
    return _choice_for_links(context).url("listen", **asked, **({"test": test} if test else {}))
