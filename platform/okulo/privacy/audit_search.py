"""Searching the audit log, as an administrator may."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property, reduce
from operator import or_
from uuid import UUID

from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit.models import Event
from okulo.campaigns.oversight import audit_scopes
from okulo.people.matching import people_matching, with_code
from okulo.people.models import Person
from okulo.privacy.audit_trail import as_id, events_about


@dataclass(frozen=True)
class AuditSearch:
    """A search of some campaigns' events. The caller checks that the user administers them."""

    campaign_ids: Sequence[UUID]
    action: str = ""
    actor: str = ""
    # A person's code or id, or the id of anything else.
    subject: str = ""
    since: date | None = None
    until: date | None = None
    # The number of the last event on the page before.
    before: int | None = None

    @cached_property
    def people(self) -> list[Person]:
        """Whoever has the code or id that is sought, or had it before a merge."""
        if not self.subject:
            return []
        condition = Q(id=identifier) if (identifier := as_id(self.subject)) else with_code(self.subject)
        return [person for campaign_id in self.campaign_ids for person in people_matching(campaign_id, condition)]

    def everything(self) -> QuerySet[Event]:
        return self._filtered().filter(reduce(or_, audit_scopes(self.campaign_ids)))

    def newest(self, count: int) -> list[Event]:
        found = self._filtered()
        if self.before:
            found = found.filter(number__lt=self.before)
        scopes = audit_scopes(self.campaign_ids)
        # A filter has an index of its own. With none, each scope is read by its index, or SQLite would sort the log.
        if self.subject or self.action or self.actor:
            scopes = [reduce(or_, scopes)]
        newest = [event for scope in scopes for event in found.filter(scope).order_by("-number")[:count]]
        return sorted(newest, key=lambda event: event.number, reverse=True)[:count]

    def _filtered(self) -> QuerySet[Event]:
        found = Event.objects.all()
        if self.people:
            found = reduce(or_, map(events_about, self.people))
        elif self.subject:
            found = found.filter(subject=self.subject)
        if self.action:
            found = found.filter(action=self.action)
        if self.actor:
            found = found.filter(actor=str(User.objects.filter(username__iexact=self.actor).first() or self.actor))
        if self.since or self.until:
            found = found.filter(_between(self.since, self.until))
        return found


def _between(since: date | None, until: date | None) -> Q:
    """Matches the events of these days. Dates are out of order wherever the clock has jumped."""
    zone = timezone.get_current_timezone()
    dated = Q()
    if since:
        dated &= Q(at__gte=datetime.combine(since, time.min, zone))
    if until:
        dated &= Q(at__lte=datetime.combine(until, time.max, zone))
    # Every other index is in order of number, so these bounds are what keeps a search short.
    bounds = Event.objects.filter(dated).aggregate(first=Min("number", default=0), last=Max("number", default=0))
    return dated & Q(number__range=(bounds["first"], bounds["last"]))
