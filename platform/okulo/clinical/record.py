"""A person's record, as the rules see it: dated facts, in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from uuid import UUID

from okulo.clinical.findings import Findings
from okulo.clinical.labelled import Labelled
from okulo.clinical.protocols import Protocol
from okulo.clinical.reasons import DOCTORS_CHOICE, Reason
from okulo.clinical.rules import Circumstances
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable


@dataclass(frozen=True)
class Read:
    """One reader's grades of a visit, under the protocol of that day."""

    at: datetime
    # Rises whenever the visit gains or loses a picture.
    revision: int
    eyes: Findings
    protocol: Protocol
    by_doctor: bool = True
    is_final: bool = True
    # An adjudication or an amendment, whose author saw the earlier reads.
    is_ruling: bool = False
    is_amended: bool = False


@dataclass(frozen=True)
class Screening:
    """A visit at which the person was photographed, with every read of it."""

    id: UUID
    at: datetime
    circumstances: Circumstances
    reads: Sequence[Read] = ()
    awaits_reader: bool = False
    # By side, when its newest picture arrived.
    last_pictures_at: Mapping[str, datetime] = field(default_factory=dict)


class Happening(Labelled):
    """What can be recorded about a person's care. Two at one moment count in this order."""

    NOT_REACHED = "not_reached", translatable("Tried, and could not reach them")
    REACHED = "reached", translatable("Reached them")
    REFUSED = "declined", translatable("They declined")
    ORDERED = "ordered", translatable("Screening ordered from the medical record")
    ASSIGNED = "assigned", translatable("Facility or owner changed")
    SENT = "sent", translatable("Sent to the hospital")
    MISSED = "missed", translatable("Missed the appointment")
    BOOKED = "booked", translatable("Booked")
    ATTENDED = "attended", translatable("Attended")
    TREATED = "treated", translatable("Seen and treated")
    MONITORED = "monitored", translatable("Seen, and kept under the hospital's care")
    DISCHARGED = "seen", translatable("Seen and discharged")
    SET_ASIDE = "set_aside", translatable("Set aside, to try again later")
    STEP_CHOSEN = "step_chosen", translatable("Another step chosen")
    CARRIED_OVER = "carried_over", translatable("Step carried over from before the upgrade")
    SIGHT_EXPLAINED = "sight_explained", translatable("Poor sight is known and explained")
    REVIEWED = "reviewed", translatable("Reviewed by an ophthalmologist")
    NOTE = "note", translatable("Note")
    MOVED = "moved", translatable("Moved away")
    DIED = "died", translatable("Died")
    MOVED_OR_DIED = "moved_or_died", translatable("Moved away or died")
    WITHDRAWN = "erased", translatable("Consent withdrawn, or data erased")
    RETURNED = "returned", translatable("Back in the programme")


HOSPITAL_REPORTS = (Happening.TREATED, Happening.MONITORED, Happening.DISCHARGED)
DEPARTURES = (Happening.MOVED, Happening.DIED, Happening.MOVED_OR_DIED, Happening.WITHDRAWN)


@dataclass(frozen=True)
class Event:
    """Something that happened after, or apart from, a screening. A retracted one is not in the record."""

    what: Happening
    at: datetime
    on: date
    # Whoever recorded it knew only of the reads made by then.
    recorded_at: datetime
    by_doctor: bool = False
    # The day of an appointment, of the hospital's next review, or by which a chosen step or an order is due.
    day: date | None = None
    chosen_kind: Kind | None = None
    chosen_reason: Reason = DOCTORS_CHOICE
    facility: UUID | None = None
    owner: int | None = None
    # By eye, the poor sight that a doctor has explained.
    acuities: Mapping[str, str] = field(default_factory=dict)
    # Visits that were in another record at the time, and came into this one by a merge.
    unseen_visits: frozenset[UUID] = frozenset()


@dataclass(frozen=True)
class Record:
    """Everything about one person that bears on what happens to them next."""

    registered_on: date
    screenings: Sequence[Screening] = ()
    events: Sequence[Event] = ()
    # A screening whose result is unknown. It sets the first due date, and never puts off what is found here.
    screened_elsewhere_on: date | None = None

    def timeline(self) -> list[Screening | Event]:
        """Puts the facts in the order in which they happened."""
        return sorted([*self.screenings, *self.events], key=_moment)


_ORDER = {happening: place for place, happening in enumerate(Happening)}


def _moment(fact: Screening | Event) -> tuple[datetime, int, str]:
    if isinstance(fact, Screening):
        return fact.at, -1, str(fact.id)
    return fact.at, _ORDER[fact.what], f"{fact.recorded_at.isoformat()} {fact!r}"
