"""Puts each person's record through today's rules after an upgrade from Okulo 0.1, without messaging anyone.

The migration leaves each person's most pressing open follow-up as their next step. Nobody who is still in the programme
comes out with less than that, and whoever comes out with more is listed for an ophthalmologist.
"""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from okulo.care import planning
from okulo.care.models import Fact, NextStep, Review
from okulo.care.records import Chart, chart_of, charts_of
from okulo.care.reminders import BEFORE_A_RECALL
from okulo.clinical.progress import KNOWN_TO_THE_HOSPITAL, Status
from okulo.clinical.record import Happening
from okulo.clinical.steps import GRADED_KINDS, Kind

# A change of the server's time zone can move the day of a visit, and so its due date, by this much.
SAME_DATE_WITHIN = timedelta(days=1)
FACTS_THAT_GIVE: dict[str, tuple[Happening, ...]] = {
    Status.SENT: (Happening.SENT,),
    Status.BOOKED: (Happening.BOOKED,),
    Status.MISSED: (Happening.BOOKED, Happening.MISSED),
    Status.ATTENDED: (Happening.ATTENDED,),
}
COLUMNS = [field.name for field in NextStep._meta.fields if not field.primary_key]  # noqa: SLF001 - Django's own name


def carry_over() -> None:
    """Works through everyone who is still waiting. It can be stopped at any point, and run again."""
    waiting = NextStep.objects.filter(carried_over=True).values_list("person", flat=True)
    while person_ids := list(waiting[: planning.BATCH]):
        with transaction.atomic():
            steps = [_todays_step(chart) for chart in charts_of(planning.people_with_steps(person_ids))]
            NextStep.objects.bulk_create(steps, update_conflicts=True, unique_fields=["person"], update_fields=COLUMNS)


def _todays_step(chart: Chart) -> NextStep:
    old = chart.person.next_step
    step = planning.work_out(chart, old)
    # Okulo 0.1 kept a follow-up for each visit, so a hospital's report or a death, recorded on one, left another open.
    is_lowered = _asks_less(step, old)
    if not step.departure:
        if is_lowered:
            chosen = {"chosen_kind": old.kind, "chosen_reason": old.reason, "day": old.due_on}
            _add_fact(chart, Happening.CARRIED_OVER, by_doctor=True, **chosen)
            step = planning.work_out(chart_of(chart.person), old)
        if _restate_progress(chart, step, old):
            step = planning.work_out(chart_of(chart.person), old)

    is_referral_in_doubt = old.is_referral and (is_lowered or _progress(step) != _progress(old))
    has_left = bool(step.departure) and is_lowered
    if not step.review and (is_referral_in_doubt or has_left or _asks_more(step, old)):
        step.review = Review.UPGRADE
    step.facility_told_id = step.facility_id if step.is_referral and step.status in KNOWN_TO_THE_HOSPITAL else None
    step.reminded = (old.reminded and step.kind == old.kind) or _would_be_reminded_before_review(step)
    step.carried_over = False
    return step


def _restate_progress(chart: Chart, step: NextStep, old: NextStep) -> bool:
    """Adds the facts that give a step its old owner, facility and booking. Returns whether it needed any."""
    has_other_owner = old.owner_id not in {None, step.owner_id}
    has_other_progress = old.is_referral and _progress(step) != _progress(old)
    if has_other_owner:
        _add_fact(chart, Happening.ASSIGNED, owner_id=old.owner_id)
    if has_other_progress:
        if old.facility_id not in {None, step.facility_id}:
            _add_fact(chart, Happening.ASSIGNED, facility_id=old.facility_id)
        for what in FACTS_THAT_GIVE.get(old.status, ()):
            day = old.appointment_on if what == Happening.BOOKED else None
            _add_fact(chart, what, facility_id=old.facility_id, day=day)
    return has_other_owner or has_other_progress


def _progress(step: NextStep) -> tuple[object, ...]:
    """Gives how far a referral has come. Once it is attended, its date is no longer that of a booking."""
    return step.status, step.facility_id, None if step.status == Status.ATTENDED else step.appointment_on


def _add_fact(chart: Chart, what: Happening, **columns: object) -> None:
    """Dates a fact just after the rest of the record, so that news of the days before the upgrade comes after it."""
    moments = [*(fact.at for fact in chart.facts), *(visit.captured_at for visit in chart.visits.values())]
    at = max(moments) + timedelta(microseconds=1)
    chart.facts.append(Fact.objects.create(person=chart.person, what=what, at=at, **columns))


def _asks_less(step: NextStep, old: NextStep) -> bool:
    if step.kind != old.kind:
        return Kind(step.kind).rank > Kind(old.kind).rank
    return bool(step.due_on and old.due_on and step.due_on > old.due_on + SAME_DATE_WITHIN)


def _asks_more(step: NextStep, old: NextStep) -> bool:
    if step.kind == Kind.HOSPITAL_CARE:
        # It is news only where it takes the place of an open follow-up.
        return old.kind != Kind.NONE
    if step.kind not in GRADED_KINDS:
        return False
    if step.kind != old.kind:
        return Kind(step.kind).rank < Kind(old.kind).rank
    return bool(step.due_on and old.due_on and step.due_on < old.due_on - SAME_DATE_WITHIN)


def _would_be_reminded_before_review(step: NextStep) -> bool:
    """Says whether a recall that only the upgrade brought about would be texted at once."""
    return bool(step.review and step.due_on and step.due_on <= timezone.localdate() + BEFORE_A_RECALL)
