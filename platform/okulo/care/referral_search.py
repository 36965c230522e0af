"""Finding a patient among those referred to a hospital."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from okulo.accounts.models import User
from okulo.campaigns.access import facilities_for
from okulo.care.models import NextStep
from okulo.people.models import Person
from okulo.people.search import PAGE_SIZE, best_matches


def find_referrals(user: User, campaign_ids: Sequence[UUID], text: str) -> list[UUID]:
    """Gives the ids of those who fit, best first. Nothing tells of anyone else, not even that they exist."""
    facilities = list(facilities_for(user).values_list("id", flat=True))
    theirs = [Q(Exists(NextStep.objects.filter(person=OuterRef("person"), facility__in=facilities)))]
    aliases = Person.objects.filter(merged_into__isnull=False, merged_into__next_step__facility__in=facilities)
    if aliases.exists():
        theirs.append(Q(Exists(aliases.filter(id=OuterRef("person")))))
    ids = [match.person.id for match in best_matches(campaign_ids, text, theirs, PAGE_SIZE)]
    steps = NextStep.objects.visible_to(user).filter(facility__in=facilities, person__in=ids)
    return sorted(steps.values_list("person", flat=True), key=ids.index)
