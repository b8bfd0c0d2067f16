import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.listening.setup.lifecycle import create_test
from annotation.models import Audio, ListeningTest, Membership, Recording
from autometrics.audio.sound import decode
from tests.annotation.listening.helpers import make_open_test
from tests.annotation.listening.test_admin_views import form
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db


def address(name, test, *more):
    return reverse(name, args=[test.study.slug, test.pk, *more])


def draft(**fields):
    return create_test(study=make_study(seconds=0.05), name="Draft", **fields)


def wording(test, **changes):
    """The questions page as it would be sent back unchanged."""
    data = {}
    for question in test.questions:
        fields = {name: question[name] for name in ("name", "heading", "text")}
        fields |= {f"label{value}": label for value, label in question["labels"].items()}
        data |= {f"{question['key']}-{name}": value for name, value in fields.items()}
    return data | changes


def added(name):
    fields = {"name": name, "heading": "清晰度", "text": "听得清吗？"} | {
        f"label{n}": str(n) for n in range(1, 6)
    }
    return {f"new-question-{field}": value for field, value in fields.items()}


def keys_after(client, test, data):
    client.post(address("test_questions", test), wording(test) | data)
    test.refresh_from_db()
    return [question["key"] for question in test.questions]


def wav(hertz=440, **options):
    return SimpleUploadedFile("take.wav", tone(hertz, **options).to_wav())


def instructions(answers=range(1, 6)):
    return {"save": "instructions"} | {f"answer{answer}": wav(400 + 10 * answer) for answer in answers}


def test_a_draft_keeps_its_questions_and_instructions_until_its_kind_changes(admin_client):
    test = draft()
    keys_after(admin_client, test, added("Clarity"))
    admin_client.post(address("test_recordings", test), instructions())
    admin_client.post(
        address("test_recordings", test), {"save": "dictation", "audio": wav(), "text": "Hello"}
    )
    for kind, questions, recordings in [("cmos", 3, 6), ("mos", 1, 6), ("preference", 1, 1)]:
        admin_client.post(address("edit_test", test), form(test.study, kind=kind))
        test.refresh_from_db()
        assert (test.kind, len(test.questions), test.recordings.count()) == (kind, questions, recordings)


def test_mushra_needs_a_reference_system_and_other_kinds_drop_it(admin_client):
    test = draft()
    reference = test.study.systems.first()
    refused = admin_client.post(address("edit_test", test), form(test.study, kind="mushra"))
    assert "reference" in refused.context["form"].non_field_errors()[0]
    for kind, expected in [("mushra", reference), ("mos", None)]:
        admin_client.post(
            address("edit_test", test), form(test.study, kind=kind, reference_system=reference.pk)
        )
        assert ListeningTest.objects.get().reference_system == expected


def test_the_estimate_follows_the_kind_and_design_and_saves_nothing(admin_client):
    test = create_test(study=make_study(systems="abcd", items=6, seconds=0.05), name="Draft")
    Audio.objects.update(seconds=2)

    def trials(**changes):
        response = admin_client.post(address("test_estimate", test), form(test.study, **changes))
        return response.context["load"].trials_per_sitting

    assert trials() == 12
    assert trials(kind="mos") == 24
    assert trials(kind="mushra", reference_system=test.study.systems.first().pk) == 6
    assert trials(design="spread", items_per_rater=2) == 4
    assert ListeningTest.objects.get().kind == "cmos"


def test_rewording_keeps_the_key(admin_client):
    test = draft(kind="comparative")
    changes = {"comparison-name": "Warmth", "comparison-label-3": "<A> 好得多"}
    assert keys_after(admin_client, test, changes) == ["comparison"]
    assert (test.questions[0]["name"], test.questions[0]["labels"]["-3"]) == ("Warmth", "<A> 好得多")


def test_added_questions_get_distinct_ascii_keys(admin_client):
    test = draft(kind="mos")
    for name in ("清晰度", "流畅度", "Émotion fit", "MOS"):
        keys = keys_after(admin_client, test, added(name))
    assert keys == ["naturalness", "question", "question_2", "emotion_fit", "mos_2"]


def test_cmos_keeps_its_two_questions(admin_client):
    test = draft()
    keys_after(admin_client, test, added("Clarity"))
    removals = {"prosody-remove": "on", "clarity-remove": "on", "clarity-text": ""}
    assert keys_after(admin_client, test, removals) == ["naturalness", "prosody"]


@pytest.mark.parametrize(
    "changes",
    [{"naturalness-remove": "on", "clarity-remove": "on"}, {"clarity-label2": " "}, added("naturalness")],
)
def test_no_questions_a_blank_label_or_a_repeated_name_is_refused(admin_client, changes):
    test = draft(kind="mos")
    keys_after(admin_client, test, added("Clarity"))
    assert (
        b"were not saved"
        in admin_client.post(address("test_questions", test), wording(test) | changes).content
    )
    assert ListeningTest.objects.get().questions == test.questions


def test_instructions_are_uploaded_together_then_replaced_heard_and_removed(admin_client):
    test = draft(kind="preference")
    page = address("test_recordings", test)
    assert b"This one is missing" in admin_client.post(page, instructions([-1, 0])).content
    assert not Recording.objects.exists()
    admin_client.post(page, instructions([-1, 0, 1]))
    admin_client.post(page, {"save": "instructions", "answer0": wav(seconds=2)})
    heard = {
        recording.answer: decode(
            admin_client.get(address("test_recording", test, recording.pk)).content
        ).seconds
        for recording in test.recordings.all()
    }
    assert heard == {-1: 0.5, 0: 2, 1: 0.5}
    admin_client.post(page, {"remove": "instructions"})
    assert not Recording.objects.exists()


@pytest.mark.parametrize(
    ("upload", "cause"),
    [
        (SimpleUploadedFile("notes.wav", b"not audio"), "notes.wav is damaged"),
        (wav(amplitude=0), "take.wav is silent"),
        (wav(seconds=9), "longer than the limit of 8 seconds"),
        (wav(410), "the same audio"),
    ],
)
def test_an_unusable_instruction_is_refused_with_its_cause(admin_client, upload, cause):
    response = admin_client.post(address("test_recordings", draft()), instructions() | {"answer3": upload})
    assert cause in response.content.decode()
    assert not Recording.objects.exists()


def test_a_dictations_text_is_corrected_without_its_audio(admin_client):
    page = address("test_recordings", draft())
    admin_client.post(page, {"save": "dictation", "text": "No audio"})
    assert not Recording.objects.exists()
    admin_client.post(page, {"save": "dictation", "audio": wav(), "text": "你号"})
    for text in ("你好", "。"):
        admin_client.post(page, {"save": "dictation", "text": text})
    assert Recording.objects.get().text == "你好"


def test_an_open_test_takes_no_questions_or_recordings(admin_client):
    test = make_open_test(make_study())
    assert keys_after(admin_client, test, added("Clarity")) == ["naturalness", "prosody"]
    assert (
        b"frozen" in admin_client.post(address("test_recordings", test), instructions(), follow=True).content
    )
    assert not Recording.objects.exists()


def test_a_researcher_can_neither_see_nor_hear_the_answers_to_checks(admin_client, client, django_user_model):
    test = draft()
    admin_client.post(address("test_recordings", test), instructions())
    user = django_user_model.objects.create_user("researcher")
    Membership.objects.create(study=test.study, user=user, role="researcher")
    client.force_login(user)
    pages = [("test_questions",), ("test_recordings",), ("test_recording", test.recordings.first().pk)]
    assert {client.get(address(name, test, *more)).status_code for name, *more in pages} == {403}


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_the_form_shows_only_the_fields_that_apply(admin_page):
    page, study = admin_page, make_study(systems=("human", "alpha", "beta"))
    page.goto(reverse("new_test", args=[study.slug]))
    page.get_by_text("Minutes per session").wait_for()
    reference, share = page.get_by_label("Reference system"), page.get_by_label("Items for each rater")
    assert not reference.is_visible()
    assert not share.is_visible()
    page.get_by_label("Kind of test").select_option("mushra")
    reference.select_option(label="human")
    page.get_by_label("Spread").check()
    share.fill("0")
    page.get_by_label("Full").check()
    page.get_by_role("button", name="Save draft").click()
    page.wait_for_url(lambda url: "new" not in url)
    test = ListeningTest.objects.get()
    assert (test.kind, test.reference_system.name, test.design, test.gold_checks) == (
        "mushra",
        "human",
        "full",
        True,
    )
