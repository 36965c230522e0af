"""What a field worker may change of a person's details, at a visit."""

from typing import Any

from okulo.accounts.models import User
from okulo.audit.models import Action, Event
from okulo.people.corrections import replace_identity
from okulo.people.details import MOST_PHONES, new_problems, set_aside
from okulo.people.filling_in import BIRTH, fill_in
from okulo.people.identity import Identity, set_identity
from okulo.people.models import Person
from okulo.people.phones import phones_of, same_number
from okulo.screening.models import Visit

# Anyone who meets a person may change these. The rest say who the person is.
WAYS_TO_REACH = ("phone", "other_phones", "email", "village", "home_clinic", "language", "messages")


def was_registered_by(worker: User, person: Person) -> bool:
    """Says whether a worker made this record, and nobody else's has been joined to it."""
    events = Event.objects.filter(subject=str(person.id)).values_list("action", "actor")
    return (Action.PERSON_REGISTERED, str(worker)) in events and not person.aliases.exists()


def was_registered_at(visit: Visit) -> bool:
    """Says whether a person is on the register for this visit alone."""
    others = visit.person.visits.exclude(id=visit.id)
    return was_registered_by(visit.worker, visit.person) and not others.exists()


def change_details(worker: User, visit: Visit, changes: Identity) -> tuple[dict[str, str], list[str]]:
    """Changes the details of a locked visit's person. A blank clears one.

    Returns what is wrong with any that were set aside, and the names of those that only a coordinator may change.
    """
    person = visit.person
    before = person.unseal_json("identity")
    problems = new_problems(person.campaign, before, before | dict(changes))
    usable = {name: value for name, value in changes.items() if name not in problems and (value or name != "name")}
    is_theirs = was_registered_by(worker, person)
    free = {name: value for name, value in usable.items() if is_theirs or name in WAYS_TO_REACH}
    after, passed_over = fill_in(before, {name: value for name, value in usable.items() if name not in free})

    if free.get("phone") and not was_registered_at(visit):
        after = _with_new_phone(_without_phone_from(visit, after), visit, free.pop("phone"))
    if any(map(free.get, BIRTH)):
        after = {name: value for name, value in after.items() if name not in BIRTH}
    after |= free
    after["unchecked"] = {name: text for name, text in after.get("unchecked", {}).items() if name not in usable}
    wrong = {name: changes[name] for name in problems if name in changes and name != "name"}
    after["unchecked"] |= set_aside(wrong, {name: problems[name] for name in wrong}).get("unchecked", {})
    after = {name: value for name, value in after.items() if value}
    if after != before:
        replace_identity(worker, person, after)
    return problems, passed_over


def note_source_of_phone(registered: Person, known: Person) -> None:
    """Notes, before a second registration is merged, that its visit brought a number which the register lacked."""
    identity = registered.unseal_json("identity")
    visit = registered.visits.order_by("captured_at").first()
    if visit and identity.get("phone"):
        joint = _with_new_phone(known.unseal_json("identity") | {"phone_given": None}, visit, identity["phone"])
        set_identity(registered, identity | {"phone_given": joint.get("phone_given")})
        registered.save()


def take_back_phone(worker: User, visit: Visit) -> None:
    """Drops a number that was given at a mistaken visit, or this person's results would be sent to someone else."""
    before = visit.person.unseal_json("identity")
    if (after := _without_phone_from(visit, before)) != before:
        replace_identity(worker, visit.person, after)


def _with_new_phone(identity: Identity, visit: Visit, phone: str) -> dict[str, Any]:
    known = phones_of(identity)
    others = [each for each in known if not same_number(each, phone)]
    source = {"phone_given": [str(visit.id), phone]} if others == known else {}
    return _with_phones(identity, [phone, *others]) | source


def _without_phone_from(visit: Visit, identity: Identity) -> dict[str, Any]:
    given_at, phone = identity.get("phone_given") or ("", "")
    if given_at != str(visit.id):
        return dict(identity)
    rest = {name: value for name, value in identity.items() if name != "phone_given"}
    return _with_phones(rest, [each for each in phones_of(identity) if each != phone])


def _with_phones(identity: Identity, phones: list[str]) -> dict[str, Any]:
    changed = {**identity, "phone": next(iter(phones), ""), "other_phones": phones[1:MOST_PHONES]}
    return {name: value for name, value in changed.items() if value}
