"""After an upgrade from Okulo 0.1: putting each person's record through today's rules, without messaging anyone.

The migration leaves each person's most pressing open follow-up as their next step. Nobody comes out with less than
that, and whoever comes out with more is listed for an ophthalmologist.
"""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from okulo.care import planning
from okulo.care.models import Fact, NextStep, Review
from okulo.care.records import Chart, chart_of, charts_of
from okulo.clinical.record import Happening
from okulo.clinical.steps import GRADED_KINDS, Kind

# An interval in days and the same one in months end this close together.
SAME_DATE_WITHIN = timedelta(days=5)


def carry_over() -> None:
    """Works through everyone who is still waiting. It can be stopped at any point, and run again."""
    waiting = NextStep.objects.filter(carried_over=True).values_list("person", flat=True)
    while person_ids := list(waiting[: planning.BATCH]):
        with transaction.atomic():
            for chart in charts_of(planning.people_with_steps(person_ids)):
                _carry_over(chart)


def _carry_over(chart: Chart) -> None:
    old = chart.person.next_step
    step = planning.work_out(chart, old)
    has_lost_referral = old.is_referral and Kind(step.kind).rank > Kind(old.kind).rank
    if has_lost_referral and not step.departure:
        # Okulo 0.1 kept a referral for each visit, so a hospital's report on one left the other open.
        _keep_referral(old)
        step = planning.work_out(chart_of(chart.person), old)
    if not step.review and (has_lost_referral or _asks_more(step, old)):
        step.review = Review.UPGRADE
    if not step.is_referral or step.facility_id != step.facility_told_id:
        step.facility_told_id = None
    step.reminded = old.reminded and step.kind == old.kind
    step.carried_over = False
    step.save(force_update=True)


def _keep_referral(old: NextStep) -> None:
    now = timezone.now()
    kept = {"person_id": old.person_id, "at": now, "facility_id": old.facility_id}
    chosen = {"chosen_kind": old.kind, "chosen_reason": old.reason, "day": old.due_on}
    Fact.objects.create(what=Happening.CARRIED_OVER, by_doctor=True, **kept, **chosen)
    later = kept | {"at": now + timedelta(microseconds=1)}
    if old.appointment_on:
        Fact.objects.create(what=Happening.BOOKED, day=old.appointment_on, **later)
    elif old.facility_id:
        Fact.objects.create(what=Happening.SENT if old.facility_told_id else Happening.ASSIGNED, **later)


def _asks_more(step: NextStep, old: NextStep) -> bool:
    if step.kind not in GRADED_KINDS:
        return False
    if step.kind != old.kind:
        return Kind(step.kind).rank < Kind(old.kind).rank
    return bool(step.due_on and old.due_on and step.due_on < old.due_on - SAME_DATE_WITHIN)
