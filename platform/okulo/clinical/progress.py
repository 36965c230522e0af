"""How far the effort to get a person to their next step has come."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from uuid import UUID

from okulo.clinical.labelled import Labelled
from okulo.clinical.record import Event, Happening
from okulo.common.wording import translatable

ATTEMPTS_BEFORE_SETTING_ASIDE = 3
TRY_AGAIN_AFTER = timedelta(days=90)


class Status(Labelled):
    OPEN = "created", translatable("Open")
    SENT = "sent", translatable("Sent")
    BOOKED = "booked", translatable("Booked")
    MISSED = "missed", translatable("Missed")
    ATTENDED = "attended", translatable("Attended")
    SET_ASIDE = "set_aside", translatable("Set aside")


KNOWN_TO_THE_HOSPITAL = (Status.SENT, Status.BOOKED, Status.MISSED, Status.ATTENDED)


@dataclass(frozen=True)
class Progress:
    """The state of one step. Nothing in it changes how urgent the step is."""

    status: Status = Status.OPEN
    facility: UUID | None = None
    appointment_on: date | None = None
    # Whether an appointment was made void by a move to another facility.
    lost_booking: bool = False
    # Since the person last kept an appointment or was set aside.
    failed_attempts: int = 0
    refused: bool = False
    try_again_on: date | None = None

    @property
    def may_be_set_aside(self) -> bool:
        has_tried = self.refused or self.failed_attempts >= ATTEMPTS_BEFORE_SETTING_ASIDE
        return has_tried and self.status != Status.ATTENDED

    def after_contact(self, event: Event, *, needs_sign_off: bool) -> Progress:
        """Applies a contact attempt or a setting aside. One without its grounds has no effect."""
        match event.what:
            case Happening.NOT_REACHED:
                return replace(self, failed_attempts=self.failed_attempts + 1)
            case Happening.REFUSED:
                return replace(self, refused=True)
            case Happening.REACHED:
                return replace(self.reopened(), refused=False)
            case Happening.SET_ASIDE if self.may_be_set_aside and (event.by_doctor or not needs_sign_off):
                return Progress(Status.SET_ASIDE, self.facility, try_again_on=event.on + TRY_AGAIN_AFTER)
        return self

    def after_hospital_news(self, event: Event) -> Progress:
        """Applies a step of a referral."""
        facility = event.facility or self.facility
        match event.what:
            case Happening.ASSIGNED if facility != self.facility:
                return self._moved_to(facility)
            case Happening.SENT if self.status in {Status.OPEN, Status.SET_ASIDE}:
                return replace(self, status=Status.SENT, facility=facility, try_again_on=None)
            case Happening.BOOKED:
                return Progress(Status.BOOKED, facility, event.day)
            case Happening.MISSED if self.status == Status.BOOKED:
                return replace(self, status=Status.MISSED)
            case Happening.ATTENDED:
                return Progress(Status.ATTENDED, facility, event.on)
        return self

    def for_new_referral(self) -> Progress:
        """Gives the start of a referral from a hospital's care: to the same hospital, with any booking kept."""
        if self.status == Status.BOOKED:
            return Progress(Status.BOOKED, self.facility, self.appointment_on)
        return Progress(facility=self.facility)

    def reopened(self) -> Progress:
        """Takes a person who was set aside back onto the working list."""
        status = Status.OPEN if self.status == Status.SET_ASIDE else self.status
        return replace(self, status=status, failed_attempts=0, try_again_on=None)

    def _moved_to(self, facility: UUID | None) -> Progress:
        """A booking at the old facility is void, and what it knew is sent on to the new one."""
        status = Status.SENT if self.status in KNOWN_TO_THE_HOSPITAL else self.status
        lost_booking = self.lost_booking or self.status == Status.BOOKED
        return replace(self, status=status, facility=facility, appointment_on=None, lost_booking=lost_booking)
