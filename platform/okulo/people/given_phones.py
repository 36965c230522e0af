"""Remembers at which visit a phone number was given, since a visit may turn out to be someone else's."""

from typing import Any
from uuid import UUID

from okulo.accounts.models import User
from okulo.people.corrections import replace_identity
from okulo.people.details import MOST_PHONES
from okulo.people.identity import Identity
from okulo.people.models import Person
from okulo.people.phones import phones_of, same_number


def with_new_phone(identity: Identity, visit_id: UUID, phone: str) -> dict[str, Any]:
    """Makes a number the main one, and notes its visit if the register lacked it."""
    known = phones_of(identity)
    others = [each for each in known if not same_number(each, phone)]
    source = {"phone_given": [str(visit_id), phone]} if others == known else {}
    return _with_phones(identity, [phone, *others]) | source


def without_phone_from(visit_id: UUID, identity: Identity) -> dict[str, Any]:
    phone = _phone_from(visit_id, identity)
    if not phone:
        return dict(identity)
    rest = {name: value for name, value in identity.items() if name != "phone_given"}
    return _with_phones(rest, [each for each in phones_of(identity) if each != phone])


def doubt_phone_from(user: User, visit_id: UUID, former_id: UUID, present_id: UUID) -> None:
    """Sets aside the number given at a visit that changes hands, on the records of both, who must be locked.

    It may be either person's, so nobody's result is sent to it until staff have asked.
    """
    people = Person.objects.filter(id__in=[former_id, present_id]).in_bulk()
    phone = _phone_from(visit_id, people[former_id].unseal_json("identity"))
    if not phone:
        return
    for person in people.values():
        identity = without_phone_from(visit_id, person.unseal_json("identity"))
        # Someone in the tray is known by having no details.
        if person.sealed_identity and not any(same_number(each, phone) for each in phones_of(identity)):
            identity["unchecked"] = identity.get("unchecked", {}) | {"phone": phone}
            replace_identity(user, person, identity)


def _phone_from(visit_id: UUID, identity: Identity) -> str:
    given_at, phone = identity.get("phone_given") or ("", "")
    return str(phone) if given_at == str(visit_id) else ""


def _with_phones(identity: Identity, phones: list[str]) -> dict[str, Any]:
    changed = {**identity, "phone": next(iter(phones), ""), "other_phones": phones[1:MOST_PHONES]}
    return {name: value for name, value in changed.items() if value}
