"""The people behind a figure of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.care.models import NextStep
from okulo.people.models import Person


@dataclass(frozen=True)
class Counted:
    """One entry behind a figure. `person` is None where naming them would tell a second reader what the first found."""

    person: Person | None
    day: date


def people_behind(user: User, campaign: Campaign, entries: Sequence[tuple[UUID, date]]) -> list[Counted]:
    """Gives the people of some entries as they are now, with their next steps."""
    require(user, Ability.coordinate, campaign.id)
    found = Person.objects.select_related("next_step__clinic", "merged_into", "campaign").in_bulk(
        {each for each, _day in entries}
    )
    # Someone may have been merged since the ledger was made.
    people = {each: person.merged_into or person for each, person in found.items()}
    hidden = set(NextStep.objects.filter(person__in=people.values()).hidden_from(user).values_list("person", flat=True))
    return [Counted(None if people[each].id in hidden else people[each], day) for each, day in entries]
