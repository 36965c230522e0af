"""A person's past, in days, as reports and exports tell it: when they were screened, referred, seen and treated."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from okulo.clinical.record import DEPARTURES, HOSPITAL_REPORTS, Happening
from okulo.clinical.steps import REFERRALS, Kind

NEVER = date.max
AT_THE_HOSPITAL = (Happening.ATTENDED, *HOSPITAL_REPORTS)


@dataclass(slots=True)
class PastVisit:
    """A visit, and the step that it led to."""

    id: UUID
    on: date
    has_photograph: bool
    awaits_reader: bool
    kind: str | None = None
    reason: str | None = None
    due_on: date | None = None
    # Whether the next step's rules hold that step to be over.
    is_settled: bool = False
    first_graded_on: date | None = None
    # These two are of the grade that stands, and None while there is none.
    graded_on: date | None = None
    is_ungradable: bool | None = None
    # Set only where it led to a referral.
    first_read_on: date | None = None


@dataclass(slots=True)
class PastEvent:
    """A fact of a person's care. The last two are set where a doctor chose another step."""

    what: str
    on: date
    chosen_kind: str = ""
    due_on: date | None = None


@dataclass(slots=True)
class Invitation:
    """A message, letter or call that asked someone to come: on a given day, or else from the day that it was sent."""

    sent_on: date
    come_on: date


@dataclass(slots=True)
class History:
    """Everything that reports count about one person. Visits, events and results are in order."""

    registered_on: date
    birth_year: int | None = None
    screened_elsewhere_on: date | None = None
    has_left: bool = False
    visits: list[PastVisit] = field(default_factory=list)
    events: list[PastEvent] = field(default_factory=list)
    invitations: list[Invitation] = field(default_factory=list)
    results_sent_on: list[date] = field(default_factory=list)


@dataclass(slots=True)
class Referral:
    """One need to be seen at a hospital, however many visits showed it."""

    kind: str
    on: date
    due_on: date
    visits: list[UUID]
    seen_on: date | None = None
    reported_on: date | None = None
    treated_on: date | None = None
    # When the need ended with them unseen: they left the programme, or a doctor chose another step.
    ended_on: date | None = None
    set_aside: bool = False

    def is_open_on(self, day: date) -> bool:
        return day <= (self.seen_on or self.ended_on or NEVER)


def absences_of(history: History) -> list[tuple[date, date]]:
    """Gives each time that a person was out of the programme: its first day, and the day that they were back."""
    returns = [each.on for each in history.events if each.what == Happening.RETURNED]
    absences = []
    for event in history.events:
        if event.what in DEPARTURES:
            back = [day for day in returns if day >= event.on]
            back += [visit.on for visit in history.visits if visit.on > event.on]
            # A move that awaits a doctor's word has no return, and they have not left.
            if back or history.has_left:
                absences.append((event.on, min(back, default=NEVER)))
    if history.has_left and absences and all(back != NEVER for _left, back in absences):
        absences[-1] = (absences[-1][0], NEVER)
    return absences


def referrals_of(history: History) -> list[Referral]:
    """Gives a person's referrals. One that is made while another as urgent is open is the same referral."""
    referrals: list[Referral] = []
    for ground, events in sorted(_grounds_of(history), key=lambda each: each[0].on):
        last = referrals[-1] if referrals else None
        if last and last.is_open_on(ground.on) and Kind(last.kind).rank <= Kind(ground.kind).rank:
            last.visits += ground.visits
            last.due_on = min(last.due_on, ground.due_on)
            continue
        if last and not last.is_open_on(ground.on) and (last.treated_on or NEVER) >= ground.on:
            last.treated_on = None
        _follow(ground, events)
        if not (ground.seen_on or ground.ended_on) and history.has_left:
            ground.ended_on = next((left for left, back in absences_of(history) if back == NEVER), ground.on)
        referrals.append(ground)
    return referrals


def _grounds_of(history: History) -> list[tuple[Referral, Sequence[PastEvent]]]:
    """Gives each visit or doctor's choice that called for a referral, with the events that could answer it."""
    grounds: list[tuple[Referral, Sequence[PastEvent]]] = []
    for visit in history.visits:
        if visit.kind in REFERRALS and visit.due_on:
            since = [each for each in history.events if each.on >= visit.on]
            events = since if visit.is_settled else _after_last_settlement(since)
            grounds.append((Referral(visit.kind, visit.on, visit.due_on, [visit.id]), events))
    for place, event in enumerate(history.events):
        if event.chosen_kind in REFERRALS and event.due_on:
            grounds.append((Referral(event.chosen_kind, event.on, event.due_on, []), history.events[place + 1 :]))
    return grounds


def _after_last_settlement(events: Sequence[PastEvent]) -> Sequence[PastEvent]:
    """A referral that is still open was not answered by any report so far, whose author can't have known of it."""
    places = [place for place, each in enumerate(events) if each.what in HOSPITAL_REPORTS or _cancels(each)]
    return events[places[-1] + 1 :] if places else events


def _cancels(event: PastEvent) -> bool:
    return event.what == Happening.WITHDRAWN or (bool(event.chosen_kind) and event.chosen_kind not in REFERRALS)


def _follow(referral: Referral, events: Sequence[PastEvent]) -> None:
    """Notes what came of a referral, up to a first treatment, a discharge or its cancellation."""
    for event in events:
        if _cancels(event):
            referral.ended_on = None if referral.seen_on else event.on
            return
        if event.what in AT_THE_HOSPITAL:
            referral.seen_on = referral.seen_on or event.on
        if event.what in HOSPITAL_REPORTS:
            referral.reported_on = referral.reported_on or event.on
        if event.what == Happening.TREATED:
            referral.treated_on = event.on
        if event.what in {Happening.TREATED, Happening.DISCHARGED}:
            return
        if event.what in {Happening.SET_ASIDE, Happening.REACHED, Happening.SENT, Happening.BOOKED}:
            referral.set_aside = event.what == Happening.SET_ASIDE
