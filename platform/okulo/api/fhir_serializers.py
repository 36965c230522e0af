"""The parts of a FHIR Patient and ServiceRequest that Okulo reads. Their other elements are ignored."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from rest_framework import serializers as fields

from okulo.api.serializers import Document
from okulo.common.errors import Refusal, RefusedError
from okulo.emr.fhir import lookups
from okulo.exchange.fhir import code_system
from okulo.people.details import MOST_PHONES
from okulo.people.models import Person, Sex

type Element = Mapping[str, Any]

# ruff: noqa: N815 - FHIR's own names


def _text(longest: int = 500) -> fields.CharField:
    return fields.CharField(max_length=longest, allow_blank=True, default="")


def _several(child: fields.Field[Any, Any, Any, Any]) -> fields.ListField:
    return fields.ListField(child=child, max_length=50, default=list)


class FhirCoding(Document):
    code = _text()


class FhirConcept(Document):
    coding = _several(FhirCoding())


class FhirIdentifier(Document):
    use = _text()
    type = FhirConcept(required=False)
    system = _text(200)
    value = _text()


class FhirName(Document):
    use = _text()
    text = _text()
    family = _text()
    given = _several(fields.CharField(max_length=200, allow_blank=True))


class FhirContactPoint(Document):
    use = _text()
    system = _text()
    value = _text()


class FhirAddress(Document):
    use = _text()
    text = _text()
    line = _several(fields.CharField(max_length=200, allow_blank=True))
    city = _text()


class FhirPatient(Document):
    resourceType = fields.ChoiceField(["Patient"])
    id = _text()
    identifier = _several(FhirIdentifier())
    name = _several(FhirName())
    gender = fields.ChoiceField([*Sex.values, "unknown"], default="unknown")
    birthDate = fields.RegexField(r"^[0-9]{4}(-[0-9]{2}(-[0-9]{2})?)?$", default="")
    telecom = _several(FhirContactPoint())
    address = _several(FhirAddress())
    deceasedBoolean = fields.BooleanField(default=False)
    deceasedDateTime = _text()


class FhirReference(Document):
    reference = _text()
    identifier = FhirIdentifier(required=False)


class FhirPeriod(Document):
    end = _text()


class FhirServiceRequest(Document):
    resourceType = fields.ChoiceField(["ServiceRequest"])
    id = _text()
    identifier = _several(FhirIdentifier())
    status = fields.ChoiceField(["active", "revoked", "entered-in-error"])
    doNotPerform = fields.BooleanField(default=False)
    subject = FhirReference()
    occurrenceDateTime = _text()
    occurrencePeriod = FhirPeriod(required=False)


def identity_in(patient: Element, campaign_id: UUID) -> dict[str, Any]:
    """Turns a Patient into the register's details."""
    if patient["deceasedBoolean"] or patient["deceasedDateTime"]:
        raise RefusedError(Refusal.invalid, _("A death must be recorded in Okulo, on the patient's next step."))
    contacts = _present(patient["telecom"])
    phones = [each["value"] for each in contacts if each["system"] in {"phone", "sms"} and each["value"]]
    born = patient["birthDate"]
    is_a_day = born.count("-") > 1
    identity = {
        "reference": _record_number(_present(patient["identifier"]), campaign_id),
        "name": next(filter(None, map(_full_name, _present(patient["name"]))), ""),
        "sex": patient["gender"] if patient["gender"] in Sex.values else "",
        "date_of_birth": born if is_a_day else "",
        "year_of_birth": int(born[:4]) if born and not is_a_day else None,
        "phone": next(iter(phones), ""),
        "other_phones": phones[1:MOST_PHONES],
        "email": next((each["value"] for each in contacts if each["system"] == "email"), ""),
        "village": next(map(_place, _present(patient["address"])), ""),
    }
    if not identity["name"]:
        raise RefusedError(Refusal.invalid, _("The name is missing."))
    return {name: value for name, value in identity.items() if value}


def _present(elements: list[Element]) -> list[Element]:
    """Leaves out what is no longer in use, and puts what is official first."""
    in_use = [each for each in elements if each["use"] not in {"old", "maiden"}]
    return sorted(in_use, key=lambda each: each["use"] != "official")


def _record_number(identifiers: list[Element], campaign_id: UUID) -> str:
    theirs = [each for each in identifiers if each["value"] and each["system"] != code_system(campaign_id)]
    possible = [each for each in theirs if lookups.is_record_system(campaign_id, each["system"])]
    marked = [each for each in possible if {"code": "MR"} in each.get("type", {}).get("coding", ())]
    numbers = {str(each["value"]) for each in marked or possible}
    if len(numbers) != 1:
        message = _("Give one record number: an identifier of the campaign's system, or of the type MR.")
        raise RefusedError(Refusal.invalid, message)
    return numbers.pop()


def _full_name(name: Element) -> str:
    return " ".join(filter(None, (*name["given"], name["family"]))) or name["text"]


def _place(address: Element) -> str:
    return address["text"] or ", ".join(filter(None, (*address["line"], address["city"])))


def subject_of(request: Element, campaign_id: UUID) -> Person:
    """Finds the one patient whom a ServiceRequest names, by reference or by identifier."""
    subject = request["subject"]
    found = []
    if subject["reference"]:
        found = lookups.by_reference(campaign_id, subject["reference"])
    elif "identifier" in subject:
        found = lookups.by_identifier(campaign_id, "{system}|{value}".format_map(subject["identifier"]))
    if len(found) != 1:
        raise RefusedError(Refusal.invalid, _("The subject must be one Patient of this campaign. Create them first."))
    return found[0]


def order_number_in(request: Element) -> tuple[str, str]:
    """Gives the system and the value of an order's own number, which are empty if it has none."""
    return next(((each["system"], each["value"]) for each in request["identifier"] if each["value"]), ("", ""))


def due_date_in(request: Element) -> date | None:
    given = request["occurrenceDateTime"] or request.get("occurrencePeriod", {}).get("end")
    try:
        return date.fromisoformat(given[:10]) if given else None
    except ValueError as error:
        raise RefusedError(Refusal.invalid, _("Give the day by which the screening is due.")) from error
