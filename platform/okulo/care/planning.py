"""Working out people's next steps from their records, and storing them so that lists are quick."""

from collections.abc import Mapping, Sequence
from copy import copy
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Campaign, Facility
from okulo.campaigns.protocols import present_protocol
from okulo.care import scoring, telling
from okulo.care.models import Decided, NextStep, Notice, Review, StepChange, VisitStep
from okulo.care.records import Chart, charts_of
from okulo.care.signals import steps_refreshed
from okulo.clinical.next_step import Plan, Step, needs_sign_off, plan_care
from okulo.clinical.person_status import PersonStatus, status_of
from okulo.clinical.progress import Progress
from okulo.clinical.protocols import Decision
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.bulk import insert_whole_rows
from okulo.people.models import Person

BATCH = 500


def on_record_changed(person_ids: Sequence[UUID], **_signal: object) -> None:
    """Receives `people.signals.record_changed`."""
    refresh(person_ids)


@transaction.atomic(savepoint=False)
def refresh(person_ids: Sequence[UUID]) -> None:
    """Brings people's next steps up to date, and tells whoever must be told. Call with the people locked."""
    for start in range(0, len(person_ids), BATCH):
        people = people_with_steps(person_ids[start : start + BATCH])
        merged = [each for each in people if each.merged_into_id and hasattr(each, "next_step")]
        new_steps = []
        charts = charts_of([person for person in people if not person.merged_into_id])
        for chart in charts:
            before = getattr(chart.person, "next_step", None)
            alias_steps = [each.next_step for each in merged if each.merged_into_id == chart.person.id]
            if before and alias_steps:
                _join(chart, [before, *alias_steps])
                continue
            step = _follow(chart, before)
            if before is None:
                new_steps.append(step)
            elif _columns(step) != _columns(before):
                step.save(force_update=True)
        NextStep.objects.bulk_create(new_steps)
        scoring.score(charts)
        steps_refreshed.send(None, people=people)


def start(campaign: Campaign, people: Sequence[Mapping[str, Any]]) -> None:
    """Gives first steps, quickly, to newly stored people who have nothing on record. Each is given by their columns."""
    first_steps: dict[date | None, dict[str, object]] = {}
    rows = []
    for person in people:
        screened_on = person["last_screened_on"]
        if screened_on not in first_steps:
            one = Person(
                id=person["id"], campaign=campaign, created_at=person["created_at"], last_screened_on=screened_on
            )
            first_steps[screened_on] = _columns(work_out(Chart(one), None))
        rows.append(first_steps[screened_on] | {"person_id": person["id"], "clinic_id": person["home_clinic_id"]})
    insert_whole_rows(NextStep, rows)


def _follow(chart: Chart, before: NextStep | None) -> NextStep:
    step = work_out(chart, before)
    telling.announce(before, step)
    _note_change(before, step)
    return step


def _join(chart: Chart, steps: list[NextStep]) -> None:
    """After a merge, goes on from whichever step the joint record still calls for, so that no old news is sent."""
    person = chart.person
    aliases = [step.person_id for step in steps if step.person_id != person.id]
    NextStep.objects.filter(person__in=aliases).delete()
    Notice.objects.filter(person__in=aliases).update(person=person, is_current=False)
    planned = chart.plan().step
    visit = planned.visit if planned else None
    steps.sort(key=lambda step: step.visit_id != visit)
    for step in steps:
        step.person = person
    joint = _follow(chart, steps[0])
    for other in steps[1:]:
        telling.hand_over(other, joint)
    joint.save(force_update=True)


def people_with_steps(person_ids: Sequence[UUID]) -> list[Person]:
    return list(Person.objects.filter(id__in=person_ids).select_related("campaign", "next_step"))


def work_out(chart: Chart, before: NextStep | None) -> NextStep:
    """Gives a person's next step, unsaved, and stores what each of their visits led to."""
    person = chart.person
    record = chart.record()
    plan = plan_care(record, present_protocol(person.campaign))
    step = copy(before) if before else NextStep(person_id=person.id, campaign_id=person.campaign_id)
    step.departure = plan.departure or ""
    step.owner_id = (plan.owner or person.campaign.coordinator_id) if plan.step else None
    step.clinic_id = person.home_clinic_id or _last_site(chart)
    if plan.step:
        _take_step(step, plan.step, chart)
    else:
        _take_departure(step)
    step.awaits_sign_off |= plan.move_awaits_sign_off
    if plan.seen_after_death:
        step.review = Review.SEEN_AFTER_DEATH
    elif step.review == Review.SEEN_AFTER_DEATH:
        step.review = ""
    if before and step.kind != before.kind:
        step.since = timezone.now()
    if before and step.due_on != before.due_on:
        step.reminded = False
    _store_visit_steps(chart, plan, step)
    _store_status(person, status_of(record, plan))
    return step


def _store_status(person: Person, status: PersonStatus) -> None:
    if person.status != status:
        person.status = status
        person.save(update_fields=["status"])


def _take_step(stored: NextStep, step: Step, chart: Chart) -> None:
    decision = step.decision
    progress = step.progress
    was_referral = stored.is_referral
    _take_decision(stored, decision)
    _take_progress(stored, progress)
    stored.visit_id = step.visit
    stored.provisional = bool(step.visit and stored.is_referral and chart.awaits_second_read(step.visit))
    stored.awaits_sign_off = progress.may_be_set_aside and needs_sign_off(decision)
    if stored.is_referral and not progress.facility:
        told = stored.facility_told_id if was_referral else None
        stored.facility_id = told or _usual_facility(chart, step.visit)


def _take_departure(stored: NextStep) -> None:
    stored.kind = Kind.NONE
    stored.reason = ""
    stored.due_on = None
    stored.visit_id = None
    stored.provisional = False
    stored.awaits_sign_off = False
    _take_progress(stored, Progress())


def _take_decision(stored: Decided, decision: Decision) -> None:
    stored.kind = decision.kind
    stored.reason = decision.reason.name
    stored.due_on = decision.due_on
    stored.protocol_version = decision.version


def _take_progress(stored: NextStep, progress: Progress) -> None:
    stored.status = progress.status
    stored.facility_id = progress.facility
    stored.appointment_on = progress.appointment_on
    stored.lost_booking = progress.lost_booking
    stored.failed_attempts = progress.failed_attempts
    stored.try_again_on = progress.try_again_on


def _last_site(chart: Chart) -> UUID | None:
    at_a_site = [visit for visit in chart.visits.values() if visit.site_id]
    return max(at_a_site, key=lambda visit: visit.captured_at).site_id if at_a_site else None


def _usual_facility(chart: Chart, visit_id: UUID | None) -> UUID | None:
    """Gives the facility that the visit's site refers to, or else the campaign's only one."""
    site = chart.visits[visit_id].site if visit_id else None
    facility = (site.refers_to if site else None) or only_facility(chart.person.campaign_id)
    return facility.id if facility else None


def only_facility(campaign_id: UUID) -> Facility | None:
    """Gives the facility of a campaign that has just one in use."""
    facilities = list(Facility.objects.filter(campaign=campaign_id, in_use=True)[:2])
    return facilities[0] if len(facilities) == 1 else None


def _store_visit_steps(chart: Chart, plan: Plan, next_step: NextStep) -> None:
    for visit in chart.visits.values():
        before = getattr(visit, "step", None)
        step = plan.by_visit.get(visit.id)
        if step is None:
            if before:
                before.delete()
            continue
        stored = copy(before) if before else VisitStep(campaign_id=visit.campaign_id, visit_id=visit.id)
        _take_decision(stored, step.decision)
        stored.status = step.progress.status
        stored.appointment_on = step.progress.appointment_on
        stored.outcome = step.outcome or ""
        is_open_referral = stored.is_referral and not stored.outcome
        stored.facility_id = next_step.facility_id if is_open_referral else step.progress.facility
        if before is None:
            stored.save(force_insert=True)
        elif _columns(stored) != _columns(before):
            stored.save(force_update=True)


def _note_change(before: NextStep | None, step: NextStep) -> None:
    """Keeps each decision that a grade or a doctor has led to, and the end of any referral, in the history."""
    if before and before.decision == step.decision:
        return
    if step.kind in GRADED_KINDS or (before and before.is_referral and step.kind == Kind.AWAITING_GRADE):
        columns = ("kind", "reason", "due_on", "protocol_version")
        StepChange.objects.create(person_id=step.person_id, **{name: getattr(step, name) for name in columns})
        log.record(Action.NEXT_STEP_CHANGED, log.SYSTEM, step.campaign_id, step.person_id)


def _columns(row: Decided) -> dict[str, object]:
    return {name: value for name, value in vars(row).items() if not name.startswith("_")}
