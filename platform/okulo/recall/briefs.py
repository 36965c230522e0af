"""What someone needs to know before ringing a person: why, and what happened last time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q
from django.utils import formats, timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.care.models import Fact, NextStep, Notice
from okulo.care.telling import NEAR
from okulo.clinical.checks import CONTACTS
from okulo.clinical.progress import Status
from okulo.clinical.record import Happening
from okulo.clinical.screening_order import TO_BE_SCREENED
from okulo.clinical.steps import Kind
from okulo.screening.models import Booking, BookingState
from okulo.vault.keys import keyed_digest


@dataclass
class Brief:
    """A person's next step, with all the news that one call would pass on."""

    step: NextStep
    # Their open booking, and any cancelled one that they have yet to hear of.
    bookings: list[Booking] = field(default_factory=list)
    undelivered: list[Notice] = field(default_factory=list)
    last_time: Fact | None = None

    @property
    def version(self) -> str:
        """Changes whenever there is something else to tell them."""
        step = self.step
        days = [(each.id, each.state, each.day.date, each.day.site_id, each.day.opens_at) for each in self.bookings]
        news = (step.decision, step.facility_id, step.appointment_on, step.status == Status.MISSED, days)
        return keyed_digest("brief", repr(news).encode())[:16]

    @property
    def may_be_booked(self) -> bool:
        return self.step.kind in TO_BE_SCREENED

    @property
    def is_expected(self) -> bool:
        return any(booking.is_to_come for booking in self.bookings)

    @property
    def errands(self) -> list[str]:
        """Says what the call is for, in a sentence for each thing."""
        topics = dict.fromkeys(notice.get_topic_display() for notice in self.undelivered)
        untold = [_("They have not been told: %(news)s.") % {"news": topic} for topic in topics]
        return list(filter(None, (self._errand_of_step(), *map(_errand_of_booking, self.bookings), *untold)))

    def _errand_of_step(self) -> str:
        step = self.step
        if step.kind == Kind.HOSPITAL_CARE and step.appointment_on is None:
            return ""
        if not step.is_for_hospital:
            is_far_off = step.kind == Kind.RECALL and step.due_on and step.due_on > timezone.localdate() + NEAR
            needs_a_day = self.may_be_booked and not self.bookings and not is_far_off
            return _("Offer them a screening day.") if needs_a_day else ""
        if step.status in {Status.OPEN, Status.SENT, Status.SET_ASIDE} or step.appointment_on is None:
            return _("Arrange their appointment at the hospital.")
        details = {"date": formats.date_format(step.appointment_on, "j M Y"), "place": step.facility}
        if step.status == Status.MISSED:
            return _("They missed their appointment of %(date)s at %(place)s. Arrange another.") % details
        if step.status == Status.ATTENDED:
            return ""
        if step.appointment_on < timezone.localdate():
            return _("Ask whether they were seen on %(date)s at %(place)s.") % details
        return _("Their appointment is on %(date)s at %(place)s.") % details


def _errand_of_booking(booking: Booking) -> str:
    day = booking.day
    when = formats.date_format(day.date, "D j M Y")
    details = {
        "date": f"{when}, {day.opens_at:%H:%M}" if day.opens_at else when,
        "place": ", ".join(filter(None, (day.site.name, day.directions))),
    }
    if booking.state == BookingState.CANCELLED:
        return _("Tell them that their screening on %(date)s at %(place)s is cancelled.") % details
    if day.is_past and booking.invited_at:
        return _("They did not come on %(date)s at %(place)s. Offer another day.") % details
    if day.is_past:
        return _("They were never told of their place on %(date)s at %(place)s. Offer another day.") % details
    if not booking.must_be_told:
        return _("Their screening is on %(date)s at %(place)s.") % details
    if booking.invited_at:
        return _("Tell them that their screening is now on %(date)s at %(place)s.") % details
    return _("Invite them for %(date)s at %(place)s.") % details


def briefs_of(user: User, person_ids: Sequence[UUID]) -> list[Brief]:
    """Gives the briefs of any number of people, in their order, in a few queries."""
    steps = NextStep.objects.visible_to(user).for_lists().in_bulk(person_ids)
    briefs = {each: Brief(steps[each]) for each in person_ids if each in steps}
    is_news = Q(state=BookingState.CANCELLED, must_be_told=True, day__date__gte=timezone.localdate())
    bookings = Booking.objects.filter(Q(state=BookingState.BOOKED) | is_news, person__in=briefs)
    for booking in bookings.select_related("day__site").order_by("booked_at"):
        briefs[booking.person_id].bookings.append(booking)
    for notice in Notice.objects.filter(person__in=briefs, facility=None).undelivered().order_by("due_at"):
        briefs[notice.person_id].undelivered.append(notice)
    said = Fact.objects.filter(person__in=briefs, what__in=(*CONTACTS, Happening.NOTE), retracted_at=None)
    for fact in said.select_related("by").order_by("at", "recorded_at"):
        briefs[fact.person_id].last_time = fact
    return list(briefs.values())
