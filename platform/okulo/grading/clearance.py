"""Letting the model clear routine cases, for only as long as its local record earns that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import captures_with_results, model_result_of, without_failed_attempts
from okulo.analysis.grading_models import models_in_use
from okulo.analysis.models import Calibration, CalibrationStatus
from okulo.analysis.thresholds import thresholds_of
from okulo.analysis.visit_results import verdict_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.clinical.findings import EyeFinding, Oedema, Stage
from okulo.clinical.model_results import Triage
from okulo.clinical.record import HOSPITAL_REPORTS
from okulo.clinical.rules import model_may_clear
from okulo.clinical.steps import REFERRALS
from okulo.common.errors import Refusal, RefusedError
from okulo.common.proportions import wilson_interval
from okulo.grading import sampling, workflow
from okulo.grading.calibration_sample import comparable_grades, would_be_cleared
from okulo.grading.models import AwaitedRead, Case, Clearance, Lease, Priority, Reading
from okulo.people.models import Person
from okulo.screening.context import circumstances_of
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Visit
from okulo_vision.visit import VisitVerdict

NORMAL_EYE = EyeFinding(gradable=True, stage=Stage.NONE, oedema=Oedema.NONE)
LEAST_LOWER_BOUND = 0.9
LEAST_CASES = 50
# Recent cases only, so that a long good past can't hide a bad present.
MOST_CASES = 200
OLDEST_CASE = timedelta(days=365)
BATCH = 200


@dataclass(frozen=True)
class Record:
    """Of the people whom readers found referable, the share that the present models would not have cleared."""

    cases: int
    sensitivity: float
    lower_bound: float

    @property
    def good_enough(self) -> bool:
        return self.cases >= LEAST_CASES and self.lower_bound >= LEAST_LOWER_BOUND


def record_of(campaign: Campaign) -> Record:
    """Measures the present models, at each camera's present threshold, against recent referable cases."""
    thresholds = thresholds_of(campaign)
    finals = comparable_grades(campaign).filter(
        # A reader who saw the model's alarm first is no proof that it was right. A miss counts however it was found.
        Q(independent=True) | would_be_cleared(thresholds),
        referable=True,
        decided_at__gte=timezone.now() - OLDEST_CASE,
    )
    judged = finals.annotate(missed=would_be_cleared(thresholds)).order_by("-decided_at")
    rows = list(judged.values_list("missed", "weight")[:MOST_CASES])
    if not rows:
        return Record(0, 0, 0)
    total = sum(weight for _missed, weight in rows)
    caught = sum(weight for missed, weight in rows if not missed) / total
    # One spot check stands for ten cases, but is no surer than one (Kish's effective size).
    effective = total**2 / sum(weight**2 for _missed, weight in rows)
    return Record(len(rows), caught, wilson_interval(caught, effective)[0])


@transaction.atomic
def switch(administrator: User, campaign: Campaign, *, on: bool) -> None:
    """Turns a campaign's clearance of routine cases on or off."""
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    if on and not record_of(campaign).good_enough:
        raise RefusedError(Refusal.conflict, _("The model's record here is not yet good enough for that."))
    campaign.cleared_by = models_in_use(campaign) if on else ""
    campaign.save(update_fields=["cleared_by"])
    log.record(Action.CLEARANCE_ON if on else Action.CLEARANCE_OFF, administrator, campaign.id, models_in_use(campaign))


def clear_routine_cases() -> None:
    """Offers the waiting routine cases to the model, in each campaign that allows it."""
    for campaign in Campaign.objects.exclude(cleared_by=""):
        if _still_earned(campaign):
            unread = campaign.cases.filter(unread=True, awaited_read=AwaitedRead.FIRST, visit__finished=True)
            offered = unread.filter(priority=Priority.ROUTINE, clearance="").select_related("visit")
            for case in offered.in_queue_order()[:BATCH]:
                _offer(case)


@transaction.atomic
def _still_earned(campaign: Campaign) -> bool:
    changed = campaign.cleared_by != models_in_use(campaign)
    if not changed and record_of(campaign).good_enough:
        return True
    if Campaign.objects.filter(id=campaign.id, cleared_by=campaign.cleared_by).update(cleared_by=""):
        why = "the model changed" if changed else "its record fell"
        log.record(Action.CLEARANCE_OFF, log.SYSTEM, campaign.id, campaign.cleared_by, why)
    return False


@transaction.atomic
def _offer(offered: Case) -> None:
    visit = lock_visit(offered.visit)
    if visit.case.has_been_read or visit.case.revision != offered.revision or not visit.campaign.cleared_by:
        return
    attempts = captures_with_results(visit)
    captures = without_failed_attempts(attempts)
    findings = {capture.eye: NORMAL_EYE for capture in captures}
    is_suitable = (
        _all_were_graded(captures, visit.campaign.cleared_by)
        and _is_normal(verdict_of(visit, attempts))
        and not Calibration.objects.filter(camera=visit.camera_id, status=CalibrationStatus.DRIFTED).exists()
        and model_may_clear(findings, circumstances_of(visit))
        and not _has_a_reader(visit)
        and not _has_a_history(visit.person)
    )
    if not is_suitable:
        workflow.withhold_from_model(visit, Clearance.UNSUITABLE)
    elif sampling.is_sampled("spot check", visit.id):
        workflow.withhold_from_model(visit, Clearance.SPOT_CHECK)
    else:
        workflow.clear_by_model(visit, findings)


def _all_were_graded(captures: Sequence[Capture], trusted_models: str) -> bool:
    for capture in captures:
        result = model_result_of(capture)
        if not (capture.is_viewable and result and result.photograph and result.bundle == trusted_models):
            return False
    return bool(captures)


def _is_normal(verdict: VisitVerdict) -> bool:
    """Says whether the model sees nothing at all, as the grade that it would give states."""
    is_clear = all(eye.grade == Stage.NONE and eye.oedema in {None, Oedema.NONE} for eye in verdict.eyes.values())
    return is_clear and Triage(verdict.triage) == Triage.ROUTINE


def _has_a_reader(visit: Visit) -> bool:
    return visit.readings.exists() or Lease.objects.filter(visit=visit, until__gt=timezone.now()).exists()


def _has_a_history(person: Person) -> bool:
    """Says whether a person has ever had disease, treatment or a referral."""
    readings = Reading.objects.filter(visit__person=person, amendment=None).select_related("visit")
    for reading in readings.prefetch_related("eyes"):
        if reading.is_referable or any(eye.stage or eye.laser for eye in reading.findings().values()):
            return True
    return (
        any(circumstances_of(visit).context.treated_before for visit in person.visits.all())
        or person.visits.filter(step__kind__in=REFERRALS).exists()
        or person.step_changes.filter(kind__in=REFERRALS).exists()
        or person.facts.filter(what__in=HOSPITAL_REPORTS, retracted_at=None).exists()
    )
