"""Joining someone who gave their code to a phone that couldn't look it up, and so was registered again."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q

from okulo.field.details import note_source_of_phone
from okulo.field.models import CancelledVisit, TypedCode
from okulo.people import matching
from okulo.people.identity import lock_people, readable_identity
from okulo.people.likeness import may_be_one_person
from okulo.people.models import Person, code_of
from okulo.privacy import merging
from okulo.screening import intake
from okulo.screening.intake import Sender, VisitStart


def start_visit(sender: Sender, visit_id: UUID, start: VisitStart, typed: str) -> bool:
    """Starts a visit, and joins the records that a code shows to be one. Returns whether the server already had it."""
    if CancelledVisit.objects.filter(id=visit_id).exists():
        return True
    code = matching.read_code(typed)
    with transaction.atomic():
        is_new = not Person.objects.filter(id=start.person).exists()
        was_known = intake.start_visit(sender, visit_id, start)
        if is_new and code and code != code_of(start.person):
            TypedCode.objects.get_or_create(person_id=start.person, defaults={"code": code})
    # In transactions of their own, since a second person may not be locked after the audit chain.
    # The phone that first registered someone may be the last to find a signal, so their own code is looked for too.
    for claim in TypedCode.objects.filter(Q(person=start.person) | Q(code=code_of(start.person))):
        _settle(sender, claim)
    return was_known


@transaction.atomic
def _settle(sender: Sender, claim: TypedCode) -> None:
    """Merges a person with the code's owner. If their details disagree, as with a borrowed slip, staff decide."""
    owners = matching.people_matching(sender.campaign_id, matching.with_code(claim.code))
    if not owners or claim.person.campaign_id != sender.campaign_id:
        return
    person, *owners = lock_people([claim.person_id, *(each.id for each in owners)])
    was_waiting, _counts = TypedCode.objects.filter(person=claim.person_id).delete()
    owners = [each for each in owners if not each.erased_at]
    if not was_waiting or person.erased_at or person in owners:
        return
    is_agreed = len(owners) == 1 and may_be_one_person(readable_identity(person), readable_identity(owners[0]))
    if is_agreed and not person.facts.exists():
        for pair in merging.pairs_of(person):
            if owners[0] in merging.people_in(pair):
                pair.delete()
        note_source_of_phone(person, owners[0])
        merging.join(sender.user, owners[0], person, details_from_later=("phone", "phone_given"))
    else:
        matching.flag(person, owners)
