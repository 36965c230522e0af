"""Finds the people whom a FHIR id, reference or identifier names."""

from uuid import UUID

from django.db.models import Q

from okulo.care.models import Fact
from okulo.emr import orders
from okulo.emr.fhir.parameters import ids_in
from okulo.emr.models import RecordNumbering, Report
from okulo.exchange.fhir import code_system
from okulo.people import matching
from okulo.people.identity import match_keys
from okulo.people.models import Person


def by_reference(campaign_id: UUID, reference: str) -> list[Person]:
    """Finds whoever a Patient's id now stands for."""
    return _living(campaign_id, Q(id__in=ids_in(reference)))


def by_identifier(campaign_id: UUID, identifier: str) -> list[Person]:
    """Finds people by record number or code, given alone or as `system|value`.

    Until a campaign names the system of its record numbers, any will do.
    """
    system, bar, value = identifier.partition("|")
    # A record number may hold a bar of its own.
    condition = matching.with_code(identifier) | with_record_number(campaign_id, identifier)
    if bar and system in {"", code_system(campaign_id)}:
        condition |= matching.with_code(value)
    if bar and system != code_system(campaign_id) and is_record_system(campaign_id, system):
        condition |= with_record_number(campaign_id, value)
    return _living(campaign_id, condition)


def is_record_system(campaign_id: UUID, system: str) -> bool:
    return not system or RecordNumbering.system_of(campaign_id) in {"", system}


def with_record_number(campaign_id: UUID, number: str) -> Q:
    return matching.with_keys(match_keys(campaign_id, {"reference": number}), "reference_key")


def _living(campaign_id: UUID, condition: Q) -> list[Person]:
    return [person for person in matching.people_matching(campaign_id, condition) if not person.erased_at]


def by_order_number(campaign_id: UUID, identifier: str) -> list[Person]:
    return owners_of(campaign_id, str(order_id_in(campaign_id, identifier)))


def order_id_in(campaign_id: UUID, identifier: str) -> UUID:
    system, bar, value = identifier.partition("|")
    return orders.id_of(campaign_id, *((system, value) if bar else ("", identifier)))


def owners_of(campaign_id: UUID, resource_id: str) -> list[Person]:
    """Finds whom a resource of any kind is about. A merged registration stands for itself."""
    own = ids_in(resource_id)
    of_reports = Report.objects.filter(id__in=own).values_list("person", flat=True)
    of_orders = Fact.objects.filter(id__in=own).values_list("person", flat=True)
    people = Person.objects.filter(id__in=[*own, *of_reports, *of_orders])
    return [person for person in people if person.campaign_id == campaign_id and not person.erased_at]
