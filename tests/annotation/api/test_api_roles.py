import pytest
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator

from annotation.models import AuditEntry
from tests.annotation.reports.helpers import store_error_rates

BASE = "/api/v1/studies/"
# Each operation, with what an admin and a researcher get.
EXPECTED = {
    "list_studies": (200, 200),
    "create_study": (201, 201),
    "get_study": (200, 200),
    "list_systems": (200, 200),
    "change_system": (200, 403),
    "list_items": (200, 200),
    "download_samples": (200, 403),
    "list_batches": (200, 200),
    "upload_batch": (202, 403),
    "get_batch": (200, 200),
    "discard_batch": (204, 403),
    "list_batch_problems": (200, 403),
    "import_batch": (202, 403),
    "undo_import": (204, 403),
    "get_scoring": (200, 200),
    "get_scoring_settings": (200, 403),
    "change_scoring_settings": (200, 403),
    "list_scoring_results": (200, 200),
    "steer_scoring": (200, 403),
    "list_tests": (200, 200),
    "create_test": (201, 403),
    "get_test": (200, 200),
    "delete_draft": (204, 403),
    "get_test_progress": (200, 200),
    "get_recruiting": (200, 403),
    "change_recruiting": (200, 403),
    "list_raters": (200, 403),
    "make_links": (201, 403),
    "download_ratings": (200, 403),
    "move_test": (200, 403),
    "compare": (200, 200),
    "download_table": (200, 200),
    "get_report": (200, 200),
    "download_report_file": (200, 200),
    "download_curves": (200, 200),
    "draft_best_checkpoints": (201, 403),
}


def send(client, name, method, path, filled, checkpoint):
    address = path.format(
        slug="voices",
        batch=(filled.imported if name == "undo_import" else filled.batch).pk,
        test=(filled.draft if name == "delete_draft" else filled.test).pk,
        step="pause" if name == "steer_scoring" else "close",
        system=filled.test.systems.first().pk,
        suffix="csv",
        name="summary.csv",
    )
    if name == "upload_batch":
        with checkpoint.open("rb") as file:
            return client.post(address, {"file": file}, format="multipart")
    bodies = {"create_study": {"name": "New", "language": "en"}, "make_links": {"count": 1}}
    bodies["compare"] = {"new": "alpha", "against": "beta", "margin": "wer=1"}
    return getattr(client, method)(address, bodies.get(name, {}))


def test_every_route_holds_each_role_to_its_rights_and_logs_each_change(study, filled, client_of, checkpoint):
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    routes = {each["operationId"]: (method, path) for path in paths for method, each in paths[path].items()}
    assert routes.keys() == EXPECTED.keys()
    study.systems.update(run="run", step=1)
    store_error_rates(study, "wer", {"alpha": [0, 10]})
    secrets = [filled.test.open_link_token, filled.test.raters.get().token]

    for role in ["admin", "researcher", "stranger", "anonymous"]:
        client = client_of(role)
        for name, (method, path) in routes.items():
            admin, researcher = EXPECTED[name]
            stranger = admin if path == BASE else 404
            expected = {"admin": admin, "researcher": researcher, "stranger": stranger}.get(role, 401)
            with transaction.atomic():
                response = send(client, name, method, path, filled, checkpoint)
                body = response.getvalue().decode(errors="ignore")
                logged = AuditEntry.objects.filter(username=role).count()
                transaction.set_rollback(True)
            assert response.status_code == expected, (role, name, body)
            assert logged == (method != "get" and expected < 300), (role, name)
            assert role == "admin" or not any(secret in body for secret in secrets), (role, name)
            assert role in {"admin", "researcher"} or "Voices" not in body, (role, name)


def test_researchers_get_raw_ratings_once_the_test_closes(filled, api, client_of):
    test = f"{BASE}voices/tests/{filled.test.pk}/"
    api.post(test + "close/")
    response = client_of("researcher").get(test + "ratings.csv", headers={"Accept": "text/csv"})
    assert response.status_code == 200
    assert b"R001" in response.getvalue()


@pytest.mark.parametrize("path", ["tests/{0.test.pk}/raters/", "batches/{0.batch.pk}/"])
def test_ones_own_study_gives_no_way_into_another(filled, client_of, path):
    stranger = client_of("stranger")
    assert stranger.post(BASE, {"name": "Mine", "language": "English"}).json()["slug"] == "mine"
    assert stranger.get(f"{BASE}mine/{path.format(filled)}").status_code == 404
