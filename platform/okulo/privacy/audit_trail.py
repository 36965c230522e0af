"""Reading the audit log by person. Events name a registration, a visit or a whole campaign, and never a code."""

from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from django.db.models import Q, QuerySet

from okulo.audit.models import Action, Event
from okulo.people.models import Person, code_of
from okulo.screening.models import Visit

EXPORTS = (Action.EXPORTED, Action.RECORD_NUMBERS_EXPORTED)


def events_about(person: Person) -> QuerySet[Event]:
    """Returns what was done with a person's data, including the exports and backups made while it was held."""
    registrations = [person, *person.aliases.all()]
    subjects = [*(each.id for each in registrations), *person.visits.values_list("id", flat=True)]
    own = dict(Event.objects.filter(subject__in=list(map(str, subjects))).values_list("number", "action"))
    held = Q(at__gte=min(each.created_at for each in registrations))
    if own:
        # Numbers keep their order when the clock jumps, but someone from a roster may have no event yet.
        held |= Q(number__gt=min(own))
    erasures = [number for number, action in own.items() if action == Action.PERSON_ERASED]
    if person.erased_at and erasures:
        held &= Q(number__lt=max(erasures))
    # Each by an index of its own: given one query with all three, a database reads the whole log.
    exports = Event.objects.filter(held, action__in=EXPORTS, subject=str(person.campaign_id))
    backups = Event.objects.filter(held, action=Action.BACKUP_MADE)
    numbers = [*own, *exports.values_list("number", flat=True), *backups.values_list("number", flat=True)]
    return Event.objects.filter(number__in=numbers)


def codes_of(subjects: Iterable[str]) -> dict[str, str]:
    """Returns the present code of the person behind each subject that is a registration or a visit."""
    ids = set(filter(None, map(as_id, subjects)))
    people = dict(Visit.objects.filter(id__in=ids).values_list("id", "person"))
    for registration, merged_into in Person.objects.filter(id__in=ids).values_list("id", "merged_into"):
        people[registration] = merged_into or registration
    return {str(subject): code_of(person) for subject, person in people.items()}


def as_id(text: str) -> UUID | None:
    with suppress(ValueError):
        return UUID(text)
    return None
