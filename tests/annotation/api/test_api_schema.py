from collections import Counter

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, seed
from hypothesis import settings as budget
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

pytestmark = pytest.mark.slow

BODIES_PER_ROUTE = 10
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_the_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/studies/{slug}/tests/" in (tmp_path / "schema.yml").read_text()


def fuzz(operation, mode, ids, headers, examples):
    statuses = Counter()

    @seed(1)
    @budget(
        max_examples=examples,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        case.path_parameters.update({name: ids[name] for name in case.path_parameters if name in ids})
        statuses[case.call_and_validate(headers=headers, checks=CHECKS).status_code] += 1

    send()
    return statuses


@pytest.mark.django_db(transaction=True)
def test_generated_requests_meet_no_server_error_and_replies_match_the_schema(filled, token_of, settings):
    settings.API_REQUESTS_PER_MINUTE = 100_000
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", get_wsgi_application())
    headers = {"Authorization": f"Bearer {token_of('admin')}"}
    ids = {"slug": "voices", "batch": filled.batch.pk, "test": filled.test.pk, "name": "tables.md"}
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = Counter()
    for operation in sorted(operations, key=lambda each: (each.method != "get", each.method == "delete")):
        examples = BODIES_PER_ROUTE if operation.body else 3
        statuses += fuzz(operation, GenerationMode.POSITIVE, ids, headers, examples)
        if operation.body:
            statuses += fuzz(operation, GenerationMode.NEGATIVE, ids, headers, examples)
    assert {200, 201, 202, 400} <= statuses.keys()
    assert 429 not in statuses
