"""What a field worker may change of a person's details, at a visit."""

from okulo.accounts.models import User
from okulo.audit.models import Action, Event
from okulo.people.corrections import replace_identity
from okulo.people.details import new_problems, set_aside
from okulo.people.filling_in import BIRTH, fill_in
from okulo.people.given_phones import with_new_phone, without_phone_from
from okulo.people.identity import Identity, set_identity
from okulo.people.models import Person
from okulo.screening.models import Visit

# Anyone who meets a person may change these. The rest say who the person is.
WAYS_TO_REACH = ("phone", "other_phones", "email", "village", "home_clinic", "language", "messages")


def was_registered_by(worker: User, person: Person) -> bool:
    """Says whether a worker made this record, and nobody else's has been joined to it."""
    registered = Event.objects.filter(subject=str(person.id), action=Action.PERSON_REGISTERED, actor=str(worker))
    return registered.exists() and not person.aliases.exists()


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
        after = with_new_phone(without_phone_from(visit.id, after), visit.id, free.pop("phone"))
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
        joint = with_new_phone(known.unseal_json("identity") | {"phone_given": None}, visit.id, identity["phone"])
        set_identity(registered, identity | {"phone_given": joint.get("phone_given")})
        registered.save()


def take_back_phone(worker: User, visit: Visit) -> None:
    """Drops a number that was given at a mistaken visit, or this person's results would be sent to someone else."""
    before = visit.person.unseal_json("identity")
    if (after := without_phone_from(visit.id, before)) != before:
        replace_identity(worker, visit.person, after)
