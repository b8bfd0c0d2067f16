"""The page on which an admin rewords, adds and removes a draft's questions."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.listening.kinds.base import kind_of
from annotation.listening.setup.question_forms import QuestionsEditor
from annotation.listening.views.drafts import draft_page
from annotation.models import ListeningTest
from annotation.studies import audit


@draft_page
def edit_questions(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    editor = QuestionsEditor(test, request.POST or None)
    if editor.is_valid():
        editor.save()
        audit.log_test(request, test, "edited questions")
        messages.success(request, "The questions are saved.")
        return redirect("test_questions", test.study.slug, test.pk)
    context = {"study": test.study, "test": test, "kind": kind_of(test), "editor": editor}
    return render(request, "listening/questions.html", context)
