"""Recording, correcting and retracting what happens in a person's care."""

from dataclasses import dataclass, field
from datetime import date, datetime, time
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may
from okulo.campaigns.models import Facility
from okulo.campaigns.protocols import present_protocol
from okulo.care import planning
from okulo.care.contact import lock_step
from okulo.care.models import Delivery, Fact, HospitalEye, NextStep, Review, Topic
from okulo.care.queueing import UNSENT
from okulo.care.records import Chart, chart_of, event_of
from okulo.clinical import checks
from okulo.clinical.examinations import Examination
from okulo.clinical.record import HOSPITAL_REPORTS, Happening
from okulo.clinical.steps import Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person

AT_A_FACILITY = (Happening.SENT, Happening.BOOKED, Happening.MISSED, Happening.ATTENDED)
WITH_A_DAY = (Happening.BOOKED, Happening.STEP_CHOSEN, *HOSPITAL_REPORTS)
# After any of these, the patient knows their result.
SPOKEN_WITH = (Happening.REACHED, Happening.REFUSED, Happening.ATTENDED, *HOSPITAL_REPORTS)
# These are put right by retracting them, and recording them afresh.
NOT_CORRECTABLE = (
    Happening.ORDERED,
    Happening.ASSIGNED,
    Happening.CARRIED_OVER,
    Happening.MOVED_OR_DIED,
    Happening.REVIEWED,
)


@dataclass(frozen=True)
class Entry:
    """What someone says has happened. `clinical.record.Event` describes the details."""

    what: Happening
    # Today, unless given.
    on: date | None = None
    note: str = ""
    day: date | None = None
    chosen_kind: str = ""
    facility: Facility | None = None
    owner: User | None = None
    # That the hospital saw them before the day of their appointment.
    seen_early: bool = False
    # Only for a hospital's report.
    eyes: Examination = field(default_factory=dict)
    # A program may choose it, so that a request which is sent twice records one fact.
    id: UUID | None = None


def recordable_by(user: User, step: NextStep) -> list[Happening]:
    """Lists what a user may record next about a person."""
    plan = chart_of(step.person).plan()
    possible = checks.may_come_next(plan)
    if step.review and step.review != Review.SEEN_AFTER_DEATH:
        possible.insert(0, Happening.REVIEWED)
    if not may(user, Ability.follow_up, step.campaign_id):
        return [what for what in possible if what in checks.FOR_HOSPITALS]
    is_doctor = may(user, Ability.adjudicate, step.campaign_id)
    return [what for what in possible if is_doctor or not checks.needs_a_doctor(what, plan)]


def history_of(step: NextStep, *, follows_up: bool) -> QuerySet[Fact]:
    """Lists a person's facts, newest first. Hospital staff see only what happened at their own facility."""
    recorded = step.person.facts.select_related("by", "retracted_by", "facility", "owner").prefetch_related("eyes")
    if not follows_up:
        recorded = recorded.filter(what__in=checks.FOR_HOSPITALS, facility=step.facility_id)
    return recorded.order_by("-recorded_at")


def is_correctable(fact: Fact) -> bool:
    return fact.what not in NOT_CORRECTABLE and not hasattr(fact, "call")


def retractable_by(user: User, step: NextStep) -> list[Fact]:
    """Lists the facts that a user may correct or retract. Only a doctor undoes what only a doctor could record."""
    facts = step.person.facts.filter(retracted_at=None).exclude(what=Happening.WITHDRAWN)
    if step.person.erased_at:
        return []
    if not may(user, Ability.follow_up, step.campaign_id):
        return list(facts.filter(what__in=checks.FOR_HOSPITALS, facility=step.facility_id))
    return list(
        facts if may(user, Ability.adjudicate, step.campaign_id) else facts.exclude(what__in=checks.FOR_DOCTORS)
    )


@transaction.atomic
def record_fact(user: User, person: Person, entry: Entry) -> Fact:
    """Adds a fact to a person's record, if it could have happened, and works out their next step again."""
    step = lock_step(user, person)
    if entry.id and (earlier := Fact.objects.filter(id=entry.id).first()):
        if (earlier.person_id, earlier.what, earlier.by_id) != (step.person_id, entry.what, user.id):
            raise RefusedError(Refusal.conflict)
        return earlier
    fact = _add(user, step, entry)
    planning.refresh([step.person_id])
    return fact


@transaction.atomic
def retract_fact(user: User, fact: Fact, reason: str) -> None:
    """Takes back a fact that was recorded by mistake. The history keeps it, with the reason."""
    step = lock_step(user, fact.person)
    _retract(user, step, fact, reason)
    planning.refresh([step.person_id])


@transaction.atomic
def correct_fact(user: User, fact: Fact, entry: Entry, reason: str) -> Fact:
    """Replaces a fact in one step, so that nobody is told of the state in between."""
    step = lock_step(user, fact.person)
    _retract(user, step, fact, reason)
    corrected = _add(user, step, entry, in_place_of=fact)
    planning.refresh([step.person_id])
    return corrected


def _retract(user: User, step: NextStep, fact: Fact, reason: str) -> None:
    if fact not in retractable_by(user, step):
        raise RefusedError(Refusal.stale, _("This was retracted already, or is not yours to retract."))
    if not reason.strip():
        raise RefusedError(Refusal.invalid, _("Give the reason."))
    fact.retracted_at = timezone.now()
    fact.retracted_by = user
    fact.seal("retraction", reason.encode())
    fact.save(update_fields=["retracted_at", "retracted_by", "sealed_retraction"])
    log.record(Action.FACT_RETRACTED, user, step.campaign_id, step.person_id, f"fact {fact.id}")


def _add(user: User, step: NextStep, entry: Entry, in_place_of: Fact | None = None) -> Fact:
    chart = chart_of(step.person)
    fact = _fact_from(user, step, entry, chart, in_place_of)
    _check_author(user, step, fact, chart)
    has_note = bool(entry.note.strip())
    has_grades = any(eye.finding.gradable for eye in entry.eyes.values())
    if not has_note and checks.needs_a_note(entry.what, chart.plan(), has_grades=has_grades):
        raise RefusedError(Refusal.invalid, _("Write a note that says what happened."))
    protocol = present_protocol(step.person.campaign)
    # A correction that keeps the day doesn't ask about it again.
    seen_early = entry.seen_early or (in_place_of is not None and in_place_of.at == fact.at)
    try:
        checks.check_examination(entry.what, entry.eyes)
        if entry.what == Happening.DISCHARGED:
            checks.check_discharge(entry.eyes, _examinations_before(fact), has_note=has_note)
        checks.check_event(event_of(fact), chart.record(), protocol, timezone.localdate(), seen_early=seen_early)
    except checks.ImpossibleError as error:
        raise RefusedError(Refusal.invalid, _(str(error))) from error
    if entry.what in AT_A_FACILITY and fact.facility_id is None:
        raise RefusedError(Refusal.invalid, _("Choose a facility first."))
    fact.seal("note", entry.note.encode())
    fact.save(force_insert=True)
    HospitalEye.objects.bulk_create(
        HospitalEye.of(fact, side, eye, protocol.version) for side, eye in entry.eyes.items()
    )
    _note_consequences(step, entry.what)
    log.record(Action.FACT_RECORDED, user, step.campaign_id, step.person_id, f"fact {fact.id}")
    return fact


def _examinations_before(fact: Fact) -> list[tuple[str, Examination]]:
    """Lists the outcome of each hospital report, and what it found in the eyes, by the time of a fact, oldest first."""
    reports = fact.person.facts.filter(what__in=HOSPITAL_REPORTS, retracted_at=None, at__lte=fact.at)
    in_order = reports.order_by("at", "recorded_at").prefetch_related("eyes")
    return [(report.what, {each.eye: each.examined() for each in report.eyes.all()}) for report in in_order]


def _fact_from(user: User, step: NextStep, entry: Entry, chart: Chart, in_place_of: Fact | None) -> Fact:
    """Keeps only those details of an entry that belong to its kind of fact."""
    what = entry.what
    on = entry.on or timezone.localdate()
    if what == Happening.BOOKED and entry.day:
        # An appointment that has passed was booked by its own day at the latest.
        on = min(on, entry.day)
    keeps_its_moment = in_place_of and timezone.localdate(in_place_of.at) == on
    fact = Fact(
        id=entry.id or uuid4(),
        person=step.person,
        what=what,
        at=in_place_of.at if in_place_of and keeps_its_moment else _moment_on(on, chart),
        by=user,
        by_doctor=may(user, Ability.adjudicate, step.campaign_id),
        day=entry.day if what in WITH_A_DAY else None,
        chosen_kind=entry.chosen_kind if what == Happening.STEP_CHOSEN else "",
    )
    if what == Happening.ASSIGNED:
        fact.facility = entry.facility
        fact.owner = entry.owner
    elif what in {*AT_A_FACILITY, *HOSPITAL_REPORTS} or not may(user, Ability.follow_up, step.campaign_id):
        corrected_facility_id = in_place_of.facility_id if in_place_of else None
        fact.facility_id = corrected_facility_id or step.facility_id
        if what in HOSPITAL_REPORTS and entry.facility and fact.facility_id is None:
            fact.facility = entry.facility
    elif what == Happening.SIGHT_EXPLAINED:
        for circumstances in chart.plan().circumstances.values():
            fact.acuities |= circumstances.context.acuities
    return fact


def _moment_on(day: date, chart: Chart) -> datetime:
    """Places a fact after all else that happened on its day, since only its day is known."""
    if day != timezone.localdate():
        return datetime.combine(day, time.max, timezone.get_current_timezone())
    taken_today = [visit.captured_at for visit in chart.visits.values() if timezone.localdate(visit.captured_at) == day]
    return max([timezone.now(), *taken_today])


def _check_author(user: User, step: NextStep, fact: Fact, chart: Chart) -> None:
    what = Happening(fact.what)
    if checks.needs_a_doctor(what, chart.plan()) and not fact.by_doctor:
        raise RefusedError(Refusal.forbidden, _("Only an ophthalmologist can record that."))
    if what not in checks.FOR_HOSPITALS and not may(user, Ability.follow_up, step.campaign_id):
        raise RefusedError(Refusal.forbidden)
    if fact.facility and fact.facility.campaign_id != step.campaign_id:
        raise RefusedError(Refusal.not_found)
    is_retaker = step.kind == Kind.RETAKE and fact.owner and may(fact.owner, Ability.capture, step.campaign_id)
    if fact.owner and not is_retaker and not may(fact.owner, Ability.follow_up, step.campaign_id):
        raise RefusedError(Refusal.invalid, _("That person can't own this step."))


def _note_consequences(step: NextStep, what: Happening) -> None:
    stored = NextStep.objects.filter(person=step.person_id)
    if what in SPOKEN_WITH:
        stored.update(patient_told=True)
        results = step.person.notices.filter(topic__in=(Topic.RESULT, Topic.RESULT_CHANGED), delivery__in=UNSENT)
        results.update(delivery=Delivery.OUTDATED)
    if what in {Happening.REVIEWED, Happening.STEP_CHOSEN}:
        stored.update(review="")
