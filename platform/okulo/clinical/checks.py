"""What may be recorded about a person's care, and when. A slip in a date is caught here, before anyone is texted."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import takewhile

from okulo.clinical.examinations import Examination
from okulo.clinical.findings import EyeFinding
from okulo.clinical.next_step import Plan, Step, needs_sign_off, plan_care
from okulo.clinical.progress import KNOWN_TO_THE_HOSPITAL, Status
from okulo.clinical.protocols import LONGEST_INTERVAL_DAYS, LONGEST_URGENT_DAYS, Protocol
from okulo.clinical.reasons import Concern
from okulo.clinical.record import HOSPITAL_REPORTS, Event, Happening, Record
from okulo.clinical.schemes.icdr import ICDR
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.wording import translatable

LONGEST_WAIT_FOR_APPOINTMENT = timedelta(days=730)
CONTACTS = (Happening.REACHED, Happening.NOT_REACHED, Happening.REFUSED)
FOR_DOCTORS = (Happening.STEP_CHOSEN, Happening.CARRIED_OVER, Happening.SIGHT_EXPLAINED, Happening.REVIEWED)
FOR_HOSPITALS = (Happening.BOOKED, Happening.MISSED, Happening.ATTENDED, *HOSPITAL_REPORTS, Happening.NOTE)
NEED_A_NOTE = (
    Happening.REFUSED,
    Happening.SET_ASIDE,
    Happening.STEP_CHOSEN,
    Happening.SIGHT_EXPLAINED,
    Happening.MOVED,
    Happening.DIED,
    Happening.NOTE,
)
_AFTER_STATUS = {
    Status.OPEN: (Happening.SENT, Happening.BOOKED, Happening.ATTENDED),
    Status.SET_ASIDE: (Happening.SENT, Happening.BOOKED, Happening.ATTENDED),
    Status.SENT: (Happening.BOOKED, Happening.ATTENDED),
    Status.BOOKED: (Happening.ATTENDED, Happening.MISSED, Happening.BOOKED),
    Status.MISSED: (Happening.BOOKED, Happening.ATTENDED),
    Status.ATTENDED: (Happening.BOOKED,),
}


class ImpossibleError(Exception):
    """An event can't have happened as it was entered. The message is marked for translation."""


def may_come_next(plan: Plan) -> list[Happening]:
    """Lists what could be recorded, by anyone, of a person whose record gives this plan."""
    step = plan.step
    if plan.departure in {Happening.MOVED, Happening.MOVED_OR_DIED}:
        return [Happening.RETURNED, Happening.DIED, Happening.NOTE]
    if step is None:
        return [] if plan.departure == Happening.WITHDRAWN else [Happening.NOTE]
    possible = [*_at_the_hospital(step), *CONTACTS]
    if plan.move_awaits_sign_off:
        possible.append(Happening.RETURNED)
    if step.progress.may_be_set_aside and step.decision.kind != Kind.AWAITING_GRADE:
        possible.append(Happening.SET_ASIDE)
    if any(each.context.has_poor_sight(each.explained_sight) for each in plan.circumstances.values()):
        possible.append(Happening.SIGHT_EXPLAINED)
    return [*possible, Happening.STEP_CHOSEN, Happening.MOVED, Happening.DIED, Happening.ASSIGNED, Happening.NOTE]


def _at_the_hospital(step: Step) -> list[Happening]:
    following = _AFTER_STATUS[step.progress.status]
    if step.decision.kind.is_referral:
        return [*following, *HOSPITAL_REPORTS]
    if step.decision.kind not in {Kind.HOSPITAL_CARE, Kind.AWAITING_GRADE}:
        # Anyone may reach a hospital without a referral, which is how missed disease comes to light.
        return [Happening.TREATED, Happening.MONITORED]
    if step.progress.facility:
        return [*(what for what in following if what != Happening.SENT), *HOSPITAL_REPORTS]
    return list(HOSPITAL_REPORTS) if step.decision.kind == Kind.HOSPITAL_CARE else []


def needs_a_doctor(what: Happening, plan: Plan) -> bool:
    """Says whether only an ophthalmologist may record something."""
    is_sign_off = what == Happening.SET_ASIDE and plan.step is not None and needs_sign_off(plan.step.decision)
    return is_sign_off or what in FOR_DOCTORS


def needs_a_note(what: Happening, plan: Plan, *, has_grades: bool = False) -> bool:
    """Says whether something must be explained, as must a report that ends a grave referral that was never sent."""
    step = plan.step
    if what in HOSPITAL_REPORTS and not has_grades and step and needs_sign_off(step.decision):
        return step.progress.status not in KNOWN_TO_THE_HOSPITAL
    return what in NEED_A_NOTE


def check_event(event: Event, record: Record, protocol: Protocol, today: date, *, seen_early: bool = False) -> None:
    """Raises ImpossibleError unless an event could follow from the record as it stood at that moment."""
    if event.on > today:
        raise ImpossibleError(translatable("That day is still to come. Record it once it has happened."))
    if event.what in {Happening.NOTE, Happening.REVIEWED}:
        return
    if event.what in {Happening.MOVED, Happening.DIED} and any(each.at > event.at for each in record.screenings):
        raise ImpossibleError(translatable("They were photographed after that day. Check the date, and the person."))
    earlier = replace(
        record,
        screenings=[each for each in record.screenings if each.at <= event.at],
        events=[each for each in record.events if each.at <= event.at],
    )
    plan = plan_care(earlier, protocol)
    if event.what not in may_come_next(plan):
        raise ImpossibleError(_why_not(event, plan, today))
    if plan.step:
        _check_days(event, plan.step, today, seen_early=seen_early)


def check_examination(what: Happening, eyes: Examination) -> None:
    """Raises ImpossibleError if what a report says of the eyes is incomplete, or doesn't suit its outcome."""
    if eyes and what not in HOSPITAL_REPORTS:
        raise ImpossibleError(translatable("Only a hospital's report has findings for each eye."))
    for eye in eyes.values():
        if eye.finding.gradable and not eye.finding.oedema:
            raise ImpossibleError(translatable("Grade the macula of each eye whose retinopathy you grade."))
        if eye.treatments and what != Happening.TREATED:
            raise ImpossibleError(translatable("A treatment is ticked. Choose “Seen and treated”, or untick it."))


def check_discharge(eyes: Examination, earlier: Sequence[tuple[str, Examination]], *, has_note: bool) -> None:
    """Raises ImpossibleError if a discharge needs explaining. `earlier` has each report's outcome, oldest first.

    It does if an eye's last grade at a hospital threatens sight, or if an eye was treated and not graded since.
    """
    if has_note:
        return
    reports = [*(report for _what, report in earlier), eyes]
    standing = {side: eye for report in reports for side, eye in report.items() if eye.finding.gradable}
    if any(_threatens_sight(eye.finding) for eye in standing.values()):
        raise ImpossibleError(
            translatable("The hospital's latest grades threaten sight. To discharge them, say why in the note.")
        )
    graded = {side for side, eye in eyes.items() if eye.finding.gradable}
    for what, report in takewhile(lambda each: each[0] != Happening.DISCHARGED, reversed(earlier)):
        graded |= {side for side, eye in report.items() if eye.finding.gradable}
        treated = {side for side, eye in report.items() if eye.treatments}
        if what == Happening.TREATED and not (graded and treated <= graded):
            raise ImpossibleError(
                translatable("They were treated, and have no grade since. Grade the eyes, or say why in the note.")
            )


def _threatens_sight(eye: EyeFinding) -> bool:
    return any(reason.concern == Concern.SIGHT_THREATENING for reason in ICDR.reasons_in(eye))


def _why_not(event: Event, plan: Plan, today: date) -> str:
    if event.what == Happening.SET_ASIDE and plan.step:
        return translatable("Setting someone aside takes three attempts to reach them, or their refusal.")
    if event.what == Happening.BOOKED and event.day and event.day < today:
        return translatable("There was no open referral on the day of that appointment. Check its date.")
    if event.on < today:
        return translatable("That can't have happened on that day. Check the date against the history.")
    return translatable("That step can't come next. Look at the history, then try again.")


def _check_days(event: Event, step: Step, today: date, *, seen_early: bool) -> None:
    booked_for = step.progress.appointment_on if step.progress.status == Status.BOOKED else None
    is_before_appointment = booked_for is not None and event.on < booked_for
    if event.what == Happening.MISSED and is_before_appointment:
        raise ImpossibleError(translatable("An appointment can't be missed before its day."))
    if event.what in {Happening.ATTENDED, *HOSPITAL_REPORTS} and is_before_appointment and not seen_early:
        raise ImpossibleError(translatable("That is before the appointment. If they were seen early, tick the box."))
    if event.what == Happening.BOOKED and not (event.day and event.day <= today + LONGEST_WAIT_FOR_APPOINTMENT):
        raise ImpossibleError(translatable("Give the date of the appointment, within the next two years."))
    if event.what == Happening.STEP_CHOSEN and not (event.day and event.chosen_kind in GRADED_KINDS):
        raise ImpossibleError(translatable("Choose the step, and the date by which it is due."))
    if event.chosen_kind == Kind.URGENT and event.day and event.day > today + timedelta(LONGEST_URGENT_DAYS):
        raise ImpossibleError(translatable("An urgent referral must be due within 60 days. Check the date."))
    is_timed = event.what in {Happening.STEP_CHOSEN, *HOSPITAL_REPORTS}
    if is_timed and event.day and not event.on <= event.day <= today + timedelta(LONGEST_INTERVAL_DAYS):
        raise ImpossibleError(translatable("The date that comes next must be within three years, and not in the past."))
