"""The page on which an admin uploads, hears and removes the audio of a draft's checks."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from annotation.audio_response import audio_response
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.setup.recording_forms import DictationForm, InstructionsForm
from annotation.listening.views.drafts import draft_page
from annotation.models import ListeningTest, Recording, Study
from annotation.studies import audit
from annotation.studies.access import study_admin


@draft_page
def edit_recordings(request: HttpRequest, test: ListeningTest) -> HttpResponse:
    saving, removing = request.POST.get("save", ""), request.POST.get("remove", "")
    sent = {saving: (request.POST, request.FILES)}
    forms: dict[str, InstructionsForm | DictationForm] = {
        "instructions": InstructionsForm(test, *sent.get("instructions", ())),
        "dictation": DictationForm(test, *sent.get("dictation", ())),
    }
    if removing in forms:
        forms[removing].remove()
        audit.log_test(request, test, f"removed {removing}")
        messages.success(request, f"Removed the {removing}.")
    elif saving in forms and forms[saving].is_valid():
        forms[saving].save()
        audit.log_test(request, test, f"saved {saving}")
        messages.success(request, f"Saved the {saving}. Listen below to be sure that all is as you meant.")
    else:
        context = {"study": test.study, "test": test, "spoken": has_spoken_instructions(test), **forms}
        return render(request, "listening/recordings.html", context)
    return redirect("test_recordings", test.study.slug, test.pk)


@require_safe
@study_admin
def play_recording(request: HttpRequest, study: Study, pk: int, recording: int) -> HttpResponse:
    audio = get_object_or_404(Recording, test__study=study, test=pk, pk=recording).audio
    return audio_response(request, audio.sha256, audio.size)
