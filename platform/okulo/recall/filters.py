"""Narrowing any list by clinic, hospital, owner and date."""

from dataclasses import dataclass
from datetime import date, datetime, time
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.campaigns.models import Facility, Site


@dataclass(frozen=True)
class ListFilter:
    """What a user has narrowed a list to. Each kind of row has its own meaning for the five."""

    clinic: Site | None = None
    hospital: Facility | None = None
    owner: User | None = None
    since: date | None = None
    until: date | None = None
    # For a token, which works in only one.
    campaign_id: UUID | None = None

    def of_steps(self) -> Q:
        """Matches next steps by the person's clinic, where they are referred, the step's owner and its due date."""
        return _given(
            campaign=self.campaign_id,
            clinic=self.clinic,
            facility=self.hospital,
            owner=self.owner,
            due_on__gte=self.since,
            due_on__lte=self.until,
        )

    def of_booked_steps(self) -> Q:
        """Matches next steps by their owner, and by the site, its hospital and the date of the person's booking."""
        return _given(
            person__bookings__day__site=self.clinic,
            person__bookings__day__site__facility=self.hospital,
            owner=self.owner,
            person__bookings__day__date__gte=self.since,
            person__bookings__day__date__lte=self.until,
        )

    def of_cases(self) -> Q:
        """Matches cases by where and when they were photographed, where that site refers, and the person's owner."""
        zone = timezone.get_current_timezone()
        return _given(
            campaign=self.campaign_id,
            visit__site=self.clinic,
            visit__site__facility=self.hospital,
            visit__person__next_step__owner=self.owner,
            captured_at__gte=self.since and datetime.combine(self.since, time.min, zone),
            captured_at__lte=self.until and datetime.combine(self.until, time.max, zone),
        )

    def of_days(self) -> Q:
        """Matches screening days by their site, where it refers, who is on their staff, and their date."""
        return _given(
            campaign=self.campaign_id,
            site=self.clinic,
            site__facility=self.hospital,
            staff=self.owner,
            date__gte=self.since,
            date__lte=self.until,
        )


UNFILTERED = ListFilter()


def _given(**lookups: object) -> Q:
    return Q(**{lookup: value for lookup, value in lookups.items() if value})
