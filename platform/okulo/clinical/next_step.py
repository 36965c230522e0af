"""The one next step for a person, worked out from their whole record.

Facts count in the order in which they happened. So undoing one, merging two records, amending a grade or taking in a
late file needs no rule of its own: the record changes, and this is run again.
"""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from uuid import UUID

from okulo.clinical import reasons
from okulo.clinical.labelled import Labelled
from okulo.clinical.progress import Progress, Status
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.reasons import Concern
from okulo.clinical.record import DEPARTURES, HOSPITAL_REPORTS, Event, Happening, Record, Screening
from okulo.clinical.rules import Circumstances, most_pressing
from okulo.clinical.screening_order import TO_BE_SCREENED
from okulo.clinical.screenings import conclude
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable

# Each of these shows that someone who was said to have moved away still comes to the hospital.
STILL_COMING = (Happening.BOOKED, Happening.ATTENDED, *HOSPITAL_REPORTS)


class Outcome(Labelled):
    """How the step that a visit led to came to an end."""

    TREATED = "treated", translatable("Seen and treated")
    MONITORED = "monitored", translatable("Seen, and kept under the hospital's care")
    DISCHARGED = "seen", translatable("Seen and discharged")
    SCREENED_AGAIN = "screened_again", translatable("Screened again")
    STEP_CHOSEN = "step_chosen", translatable("Another step chosen")
    MOVED_OR_DIED = "moved_or_died", translatable("Moved away or died")
    WITHDRAWN = "erased", translatable("Consent withdrawn, or data erased")


@dataclass(frozen=True)
class Step:
    """A decision, the visit that led to it if one did, and how far it has come."""

    decision: Decision
    visit: UUID | None = None
    progress: Progress = field(default_factory=Progress)
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Plan:
    """What a record calls for. Exactly one of `step` and `departure` is set."""

    step: Step | None
    departure: Happening | None
    owner: int | None
    # What each visit led to, and what came of it.
    by_visit: dict[UUID, Step]
    # The circumstances of each visit, with what the rest of the record adds to them.
    circumstances: dict[UUID, Circumstances]
    # Photographed after a recorded death, so one of the two is a mistake. They keep their step, and get no messages.
    seen_after_death: bool
    # Said to have moved away, with their sight threatened. They keep their referral until a doctor confirms it.
    move_awaits_sign_off: bool


def plan_care(record: Record, protocol: Protocol) -> Plan:
    """Turns a person's record and their campaign's present protocol into their next step."""
    course = _Course(record, protocol)
    for fact in record.timeline():
        if isinstance(fact, Screening):
            course.screened(fact)
        else:
            course.happened(fact)
    return course.plan()


def needs_sign_off(decision: Decision) -> bool:
    """Says whether only an ophthalmologist may set a step aside."""
    return decision.kind == Kind.URGENT or decision.reason.concern == Concern.SIGHT_THREATENING


class _Course:
    """The state of a person's care, as it stood after each fact in turn."""

    def __init__(self, record: Record, protocol: Protocol) -> None:
        self.protocol = protocol
        self.explained_sight = _explained_sight(record)
        # Every open ground for referral. Together they are one referral, with one progress.
        self.referrals: list[Step] = []
        self.referral_progress = Progress()
        # What applies when there is no referral.
        self.otherwise = Step(_first_decision(record, protocol))
        self.awaited: list[Step] = []
        self.departure: Happening | None = None
        # Each report that they have moved away, since they were last known to be here.
        self.moves: list[Event] = []
        self.owner: int | None = None
        self.by_visit: dict[UUID, Step] = {}
        self.circumstances: dict[UUID, Circumstances] = {}
        self.reads: list[tuple[UUID, datetime, Kind]] = []
        self.is_retake = False
        self.treated_before = False
        self.seen_after_death = False

    def screened(self, screening: Screening) -> None:
        self.seen_after_death |= self.departure == Happening.DIED
        self._returned()
        circumstances = replace(
            screening.circumstances,
            is_retake=self.is_retake,
            treated_before=self.treated_before,
            explained_sight=self.explained_sight,
        )
        self.circumstances[screening.id] = circumstances
        conclusion = conclude(screening, circumstances, self.protocol)
        self.reads += [(screening.id, at, kind) for at, kind in conclusion.history]
        self.is_retake = conclusion.asked_for_retake
        self.treated_before |= conclusion.shows_treatment

        day = circumstances.taken_on
        if screening.awaits_reader:
            self.awaited.append(Step(self.protocol.apply(reasons.AWAITING_GRADE, day), screening.id))
        else:
            # An older visit that is still unread stays in the readers' queue, and no longer holds this result up.
            self.awaited = [each for each in self.awaited if self._day_of(each) == day]
        if conclusion.decision:
            self._follow(Step(conclusion.decision, screening.id))

    def _follow(self, step: Step) -> None:
        """A later photograph answers a recall or a retake. It never ends a referral, or a hospital's care."""
        if step.visit:
            self.by_visit[step.visit] = step
        if step.decision.kind.is_referral:
            self._refer(step)
        elif self.otherwise.decision.kind != Kind.HOSPITAL_CARE:
            self._end([self.otherwise], Outcome.SCREENED_AGAIN)
            self.otherwise = step

    def _refer(self, step: Step) -> None:
        present = self._referral()
        if present is None:
            self._end([self.otherwise], Outcome.SCREENED_AGAIN)
            self.referral_progress = self._hospital_care().for_new_referral()
        elif self.referral_progress.status == Status.ATTENDED and step.decision.kind.rank < present.decision.kind.rank:
            # The hospital saw them before this was found.
            self.referral_progress = Progress(facility=self.referral_progress.facility)
        else:
            self.referral_progress = self.referral_progress.reopened()
        self.referrals.append(step)

    def happened(self, event: Event) -> None:
        if event.what in STILL_COMING and self._move_awaits_sign_off():
            self._returned()
        if event.what in HOSPITAL_REPORTS:
            self._reported(event)
        elif event.what in DEPARTURES:
            self._departed(event)
        elif event.what == Happening.RETURNED:
            self._returned()
        elif event.what in {Happening.STEP_CHOSEN, Happening.CARRIED_OVER}:
            self._chosen(event)
        elif event.what == Happening.ORDERED:
            self._ordered(event)
        else:
            self._pursued(event)

    def _reported(self, event: Event) -> None:
        self.is_retake = False
        self.treated_before |= event.what == Happening.TREATED
        is_discharge = event.what == Happening.DISCHARGED
        decision = self.protocol.apply(reasons.DISCHARGED if is_discharge else reasons.UNDER_HOSPITAL, event.on)
        facility = event.facility or self.referral_progress.facility or self.otherwise.progress.facility
        self.referral_progress = Progress(Status.ATTENDED, facility, event.on)
        self._settle(event, Outcome(event.what), all_known=not is_discharge)
        decision = replace(decision, due_on=event.day or decision.due_on)
        self.otherwise = Step(decision, progress=Progress(facility=facility))

    def _chosen(self, event: Event) -> None:
        if not (event.by_doctor and event.chosen_kind and event.day):
            return
        decision = Decision(event.chosen_kind, event.day, event.chosen_reason, self.protocol.version)
        present = self._referral()
        if present and decision.kind.is_referral:
            # It is still the same referral, for the same disease, and keeps its booking.
            unknown = self._unknown_to(event)
            retimed = replace(decision, reason=present.decision.reason)
            self.referrals = [each if each in unknown else replace(each, decision=retimed) for each in self.referrals]
            self.referrals.append(Step(retimed, present.visit))
            return
        self._settle(event, Outcome.STEP_CHOSEN)
        if decision.kind.is_referral:
            self._refer(Step(decision))
        else:
            self.otherwise = Step(decision)

    def _ordered(self, event: Event) -> None:
        """An order brings a screening forward, unless they were photographed that day. It puts nothing off."""
        decision = self.otherwise.decision
        is_answered = any(each.taken_on == event.on for each in self.circumstances.values())
        if event.day and decision.kind in TO_BE_SCREENED and not is_answered:
            sooner = replace(decision, due_on=min(decision.due_on, event.day))
            self.otherwise = replace(self.otherwise, decision=sooner, progress=self.otherwise.progress.reopened())

    def _settle(self, event: Event, outcome: Outcome, *, all_known: bool = False) -> None:
        """Ends the open steps, except a referral for something graver than the event's author could have known of."""
        unknown = [] if all_known else self._unknown_to(event)
        self._end([self.otherwise], outcome)
        self._end([each for each in self._with_progress(self.referrals) if each.visit not in _visits(unknown)], outcome)
        self.referrals = unknown
        self.referral_progress = Progress(facility=self.referral_progress.facility if unknown else None)

    def _unknown_to(self, event: Event) -> list[Step]:
        kinds = [kind for visit, at, kind in self.reads if at <= event.recorded_at and visit not in event.unseen_visits]
        known = min((kind.rank for kind in kinds), default=Kind.NONE.rank)
        return [each for each in self.referrals if each.visit and self.by_visit[each.visit].decision.kind.rank < known]

    def _returned(self) -> None:
        self.departure = None
        self.moves = []

    def _move_awaits_sign_off(self) -> bool:
        """Moving away ends a sight-threatening referral only on the word of a doctor who knew of it."""
        if self.departure != Happening.MOVED:
            return False
        signed = [move for move in self.moves if move.by_doctor]
        unsigned = self._unknown_to(signed[-1]) if signed else self.referrals
        return any(needs_sign_off(each.decision) for each in unsigned)

    def _departed(self, event: Event) -> None:
        if event.what == Happening.MOVED:
            self.moves.append(event)
            if self.departure:
                return
        self.departure = event.what
        if event.what != Happening.WITHDRAWN:
            # The steps stay as they were, for someone who comes back.
            return
        self._settle(event, Outcome.WITHDRAWN, all_known=True)
        self.otherwise = Step(self.protocol.apply(reasons.NEVER_SCREENED, event.on))
        self.awaited = []

    def _pursued(self, event: Event) -> None:
        self.owner = event.owner or self.owner
        if referral := self._referral():
            progress = self.referral_progress.after_hospital_news(event)
            self.referral_progress = progress.after_contact(event, needs_sign_off=needs_sign_off(referral.decision))
        else:
            progress = self.otherwise.progress
            if self.otherwise.decision.kind == Kind.HOSPITAL_CARE:
                progress = progress.after_hospital_news(event)
            self.otherwise = replace(self.otherwise, progress=progress.after_contact(event, needs_sign_off=False))

    def _hospital_care(self) -> Progress:
        """Gives the hospital that is looking after them, and any booking there. A new photograph ends neither."""
        return self.otherwise.progress if self.otherwise.decision.kind == Kind.HOSPITAL_CARE else Progress()

    def _referral(self) -> Step | None:
        if not self.referrals:
            return None
        decision = most_pressing(each.decision for each in self.referrals)
        same = [each for each in self.referrals if replace(each.decision, due_on=decision.due_on) == decision]
        return Step(decision, same[-1].visit, self.referral_progress)

    def _with_progress(self, referrals: list[Step]) -> list[Step]:
        return [replace(each, progress=self.referral_progress) for each in referrals]

    def _end(self, steps: list[Step], outcome: Outcome | None) -> None:
        """Notes on each step's visit how far the step came, and how it ended. A visit's step ends only once."""
        for step in steps:
            if step.visit and not self.by_visit[step.visit].outcome:
                self.by_visit[step.visit] = replace(self.by_visit[step.visit], progress=step.progress, outcome=outcome)

    def _day_of(self, step: Step) -> date | None:
        return self.circumstances[step.visit].taken_on if step.visit else None

    def plan(self) -> Plan:
        move_awaits_sign_off = self._move_awaits_sign_off()
        has_left = self.departure is not None and not move_awaits_sign_off
        self._end([self.otherwise, *self._with_progress(self.referrals)], Outcome.MOVED_OR_DIED if has_left else None)
        awaited = replace(self.awaited[0], progress=self._hospital_care()) if self.awaited else None
        step = self._referral() or awaited or self.otherwise
        return Plan(
            step=None if has_left else step,
            departure=self.departure if has_left else None,
            owner=self.owner,
            by_visit=self.by_visit,
            circumstances=self.circumstances,
            seen_after_death=self.seen_after_death,
            move_awaits_sign_off=move_awaits_sign_off,
        )


def _first_decision(record: Record, protocol: Protocol) -> Decision:
    if record.screened_elsewhere_on:
        return protocol.apply(reasons.SCREENED_BEFORE, record.screened_elsewhere_on)
    return protocol.apply(reasons.NEVER_SCREENED, record.registered_on)


def _visits(steps: list[Step]) -> set[UUID | None]:
    return {each.visit for each in steps}


def _explained_sight(record: Record) -> dict[str, str]:
    """A doctor notes poor sight once. That holds for every visit at which it is no worse."""
    explained: dict[str, str] = {}
    for fact in record.timeline():
        if isinstance(fact, Event) and fact.what == Happening.SIGHT_EXPLAINED and fact.by_doctor:
            explained |= fact.acuities
    return explained
