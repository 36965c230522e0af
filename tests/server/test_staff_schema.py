"""Requests that schemathesis makes up for every staff and FHIR call, about real records, with every scope."""

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection, transaction
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from okulo.campaigns.models import Role
from tests.server.staff_api import token_client
from tests.server.test_access import subjects_in

EXAMPLES = {GenerationMode.POSITIVE: 6, GenerationMode.NEGATIVE: 2}


@pytest.fixture
def application(monkeypatch):
    """The real application, which would otherwise close the test's connection after each request."""
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return WSGIHandler()


def test_the_document_is_valid_and_was_made_without_a_guess():
    GENERATOR_STATS.reset()
    validate_schema(SchemaGenerator().get_schema(public=True))
    assert not GENERATOR_STATS


def test_no_call_fails_or_answers_other_than_the_document_says(world, elsewhere, application):
    subjects = subjects_in(world, elsewhere)
    world.member(world.reader.username, Role.ADMINISTRATOR)
    headers = {"Authorization": token_client(world).defaults["HTTP_AUTHORIZATION"]}
    real = {f"{name}_id": str(value) for name, value in subjects.items()}
    real |= {"token_id": real["device_id"], "name": subjects["measure"], "person": real["person_id"]}
    real["entry_id"] = real["tray entry_id"]
    real["site"] = str(world.campaign.site_set.get().id)
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", application)
    operations = [each.ok() for each in schema.get_all_operations()]
    for_staff = [each for each in operations if {"staffToken": []} in each.definition.raw.get("security", ())]
    answered = set()

    def check(case):
        real["resource_id"] = real["visit_id" if "Report" in case.path or "Binary" in case.path else "person_id"]
        case.path_parameters = {name: real.get(name, value) for name, value in (case.path_parameters or {}).items()}
        if isinstance(case.body, dict):
            case.body |= {name: real[name] for name in case.body.keys() & {"person", "site"}}
        with transaction.atomic():
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        if response.status_code < 300:
            answered.add(case.operation.label)

    for operation in for_staff:
        for mode, count in EXAMPLES.items():
            quick = settings(max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            quick(given(operation.as_strategy(generation_mode=mode))(check))()
    assert len(answered) > len(for_staff) * 2 / 3
