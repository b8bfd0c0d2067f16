"""Every route, as every role. A new route needs a line in RULES. The API's routes have their own walk."""

import re
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.accounts.members import invite, make_read_only_link
from annotation.judge_audit import open_audit
from annotation.listening.setup.lifecycle import close_test, create_test
from annotation.listening.sitting.sittings import current_trial
from annotation.models import Batch, ListeningTest, Membership, Recording, Trial
from annotation.pages.ratings_files import keep_upload
from annotation.studies.lifecycle import create_study
from autometrics.options import RatingsOptions
from tests.annotation.bench import runs
from tests.annotation.listening.helpers import make_open_test, rate, seat_rater
from tests.factories import make_study
from tests.mock_llm import JUDGE_VARIABLES, MockLlm, scored

pytestmark = pytest.mark.django_db

ROLES = ["anonymous", "rater", "visitor", "outsider", "researcher", "admin"]
ALLOWED = {
    "public": ROLES,
    "link": ROLES,
    "account": ROLES[3:],
    "reader": ["visitor", *ROLES[4:]],
    "member": ROLES[4:],
    "admin": ROLES[5:],
    "owner": ROLES[5:],
}
RULES = {
    "public": "health login logout",
    "link": "read_only_link invitation join join_check rate withdraw trial trial_audio trial_problem",
    "account": "study_list new_study password api_tokens import_archive outside_upload",
    "owner": "outside_report outside_file outside_delete",
    "reader": """study system listen item item_audio report report_chart breakdown compare paper_table
        paper_table_file bench_report bench_file curves curves_file report_file""",
    "member": """test_list share samples batch batch_problems test test_progress scoring_panel
        report_summary report_ratings plan audits audit_json evidence_file""",
    "admin": """members member invite cancel_invitation study_log study_archive study_delete edit_system
        batch_upload batch_start batch_part batch_finish batch_check batch_confirm batch_discard new_test
        test_estimate edit_test test_questions test_recordings test_recording test_links test_links_csv
        test_recruiting test_pay_csv test_raters rater_erase rater_decision test_action scoring_settings
        scoring_upload scoring_action batch_undo test_delete bench_upload new_audit study_settings
        make_read_only_link revoke_read_only_link
        draft_best test_link_check""",
}
RULE_OF = {name: rule for rule, names in RULES.items() for name in names.split()}
# These name the system behind a clip, so researchers see them only once the test is closed.
UNBLINDING = {
    "batch",
    "batch_problems",
    "report_ratings",
    "breakdown",
    "evidence_file",
    "item",
    "item_audio",
}


def routes(patterns=None, parameters=()):
    """Each route's name and the names of its parameters."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        names = (*parameters, *entry.pattern.regex.groupindex)
        if not isinstance(entry, URLResolver):
            yield entry.name, names
        elif entry.namespace != "api":
            yield from routes(entry.url_patterns, names)


@pytest.fixture
def bench_study(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with MockLlm(lambda request: scored(10, "It matches.")) as judge:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", judge.url)
        answers = runs.write_answers(tmp_path / "answers.jsonl", runs.CITIES)
        yield runs.add(
            "Capitals", "alpha", suite="qa", data=runs.write_set(tmp_path / "set"), responses=answers
        ).study


@pytest.fixture
def world(clock, bench_study):
    users = {role: User.objects.create_user(role) for role in ALLOWED["account"]}
    study = make_study("Unreleased", items=2, admin=users["admin"])
    member = Membership.objects.create(study=study, user=users["researcher"], role="researcher")
    test = make_open_test(study)
    rate(test)
    trial = current_trial(seat_rater(test))
    draft = create_test(study=study, name="Draft")
    audit = open_audit(bench_study, size=2, raters=2, seed=1)
    close_test(audit)
    output = study.systems.first().outputs.first()
    invitation = invite(study, colleague="Mei", role="admin", by=users["admin"])
    shared = make_read_only_link(study, label="", days=1, by=users["admin"])
    bench_shared = make_read_only_link(bench_study, label="", days=1, by=users["admin"])
    lines = "".join(f"r{r},{s},i{i},{1 + (r + i) % 5}\n" for r in range(3) for s in "ab" for i in range(3))
    upload = SimpleUploadedFile("ratings.csv", f"rater,system,item,score\n{lines}".encode())
    kept = keep_upload(owner=users["admin"], upload=upload, options=RatingsOptions())
    for role in ALLOWED["member"]:
        bench_study.memberships.create(user=users[role], role=role)
    usual = {
        "slug": study.slug,
        "test": test.pk,
        "system": output.system_id,
        "batch": Batch.objects.create(study=study, name="voices.zip").pk,
        "number": 1,
        "parts": 1,
        "slot": 0,
        "recording": Recording.objects.create(test=draft, audio=output.audio, text="Hello").pk,
        "sha256": output.audio_id,
        "decision": "exclude",
        "extension": "csv",
        "suffix": "svg",
        "name": "summary.csv",
    }
    special = {
        "edit_test|test_(delete|estimate|questions|recordings?)": {"test": draft.pk},
        "item.*": {"pk": output.item_id},
        "report_file": {"name": "means.svg"},
        "evidence_file": {"name": "outputs.csv"},
        "curves_file": {"suffix": "json"},
        "outside.*": {"pk": kept.pk},
        "bench.*": {"slug": bench_study.slug, "name": "results.csv"},
        "audit_json": {"slug": bench_study.slug, "pk": audit.pk},
        "system": {"pk": output.system_id},
        "member": {"pk": member.pk},
        "cancel_invitation": {"pk": study.invitations.get().pk},
        "test_action": {"action": "close"},
        "scoring_action": {"action": "pause"},
        "read_only_link": {"token": shared},
        "revoke_read_only_link": {"pk": study.read_only_links.get().pk},
        "invitation": {"token": invitation},
        "join(_check)?": {"token": test.open_link_token},
        "rate|withdraw": {"token": trial.sitting.rater.token},
        "trial.*": {"token": trial.token},
    }

    def address(name, parameters, **others):
        own = next((values for pattern, values in special.items() if re.fullmatch(pattern, name)), {})
        return reverse(name, kwargs={key: (usual | own | others)[key] for key in parameters})

    cookies = {"anonymous": {}, "rater": {"rater": trial.sitting.rater.token}}
    cookies["visitor"] = {}
    read_only = {study.slug: shared, bench_study.slug: bench_shared}
    for role, user in users.items():
        client = Client()
        client.force_login(user)
        cookies[role] = {"sessionid": client.session.session_key}
    create_study(name="Theirs", language="en", admin=users["outsider"])
    return SimpleNamespace(cookies=cookies, read_only=read_only, test=test, trial=trial, address=address)


def visit(world, role, method, name, url, **options):
    """The response and its body. Whatever the request changed is undone."""
    with transaction.atomic():
        if name in UNBLINDING:
            close_test(ListeningTest.objects.get(pk=world.test.pk))
        client = Client(**options)
        client.cookies.load(world.cookies[role])
        for slug, token in world.read_only.items():
            # A browser sends each study's cookie to that study alone. Other addresses get one too, to no use.
            if role == "visitor" and (f"/{slug}/" in url or "read-only" not in client.cookies):
                client.cookies["read-only"] = token
        response = client.generic(method, url)
        body = response.getvalue()
        transaction.set_rollback(True)
    return response, body


def outcome(response):
    if response.get("Location", "").startswith("/login/?next="):
        return "sent to log in"
    named = {403: "forbidden", 404: "not found", 405: "wrong method"}
    return named.get(response.status_code, "let in" if response.status_code < 500 else "crashed")


def expected(rule, role):
    if role in ALLOWED[rule]:
        return "let in"
    if role in ("anonymous", "rater", "visitor"):
        return "sent to log in"
    return "forbidden" if (rule, role) == ("admin", "researcher") else "not found"


def test_every_route_has_a_rule():
    assert {name for name, _ in routes()} == set(RULE_OF)


@pytest.mark.slow
def test_each_role_reaches_its_own_routes_and_no_others(world):
    wrong = []
    rater_links = [world.test.open_link_token, *world.test.raters.values_list("token", flat=True)]
    for name, parameters in routes():
        for role in ROLES:
            seen, wanted = set(), expected(RULE_OF[name], role)
            for method in ("GET", "POST"):
                response, body = visit(world, role, method, name, world.address(name, parameters))
                seen.add(outcome(response))
                secrets = [] if role == "admin" or RULE_OF[name] == "link" else rater_links
                is_reader = role in ALLOWED["member"] or (role, RULE_OF[name]) == ("visitor", "reader")
                if not is_reader and name != "invitation":
                    secrets = [*secrets, "Unreleased", "alpha"]
                wrong += [(name, role, "shows", text) for text in secrets if text.encode() in body]
                if "default-src 'none'" not in response["Content-Security-Policy"]:
                    wrong.append((name, role, "has no policy"))
            if (name, role) == ("plan", "researcher"):  # anyone may plan, but its POST makes a draft
                wrong += [(name, role, "makes a draft")] * (outcome(response) != "forbidden")
                seen.discard("forbidden")
            if seen - {"wrong method"} != {wanted}:
                wrong.append((name, role, wanted, seen))
    assert wrong == []


def test_an_admin_cannot_reach_another_studys_things_through_their_own(world):
    seen = {
        (name, outcome(visit(world, "outsider", method, name, world.address(name, keys, slug="theirs"))[0]))
        for name, keys in routes()
        if "slug" in keys and {"pk", "batch", "system", "test"} & set(keys)
        for method in ("GET", "POST")
    }
    assert {result for _, result in seen} == {"not found", "wrong method"}, seen


def test_a_raters_secret_opens_nothing_but_their_own_page(world):
    token = world.trial.sitting.rater.token
    opened = {
        name
        for name, keys in routes()
        if "token" in keys
        for method in ("GET", "POST")
        if outcome(visit(world, "rater", method, name, world.address(name, keys, token=token))[0]) == "let in"
    }
    assert opened == {"rate", "withdraw"}
    page = Client().get(reverse("rate", args=[token])).text
    shown = [trial.sitting_id for trial in Trial.objects.all() if trial.token in page]
    assert set(shown) == {world.trial.sitting_id}


def test_no_other_site_can_post_in_a_users_name(world):
    for name, keys in routes():
        if RULE_OF[name] != "link":
            url = world.address(name, keys)
            response, _ = visit(world, "admin", "POST", name, url, enforce_csrf_checks=True)
            assert response.status_code == 403, name
