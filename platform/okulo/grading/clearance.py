"""Letting the model clear routine cases, for only as long as its local record earns that."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.grading_models import models_in_use
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.care.findings import EyeFinding, Oedema
from okulo.common.errors import Refusal, RefusedError
from okulo.common.proportions import wilson_interval
from okulo.grading import readings
from okulo.grading.models import FinalGrade, Lease, Reading, ReadingType
from okulo.grading.protocol import is_sampled
from okulo.screening.models import AwaitedRead, Clearance, Priority, Visit
from okulo.screening.priority import without_failed_attempts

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
    finals = campaign.final_grades.filter(
        # A reader who saw the model's alarm first is no proof that it was right. A miss counts however it was found.
        Q(independent=True) | Q(model_routine=True),
        referable=True,
        latest=True,
        models_used=models_in_use(campaign),
        decided_at__gte=timezone.now() - OLDEST_CASE,
    )
    rows = list(finals.order_by("-decided_at").values_list("model_routine", "weight")[:MOST_CASES])
    if not rows:
        return Record(0, 0, 0)
    total = sum(weight for _missed, weight in rows)
    caught = sum(weight for missed, weight in rows if not missed) / total
    # One spot check stands for ten cases, but is no surer than one (Kish's effective size).
    effective = total**2 / sum(weight**2 for _missed, weight in rows)
    return Record(len(rows), caught, wilson_interval(caught, effective)[0])


@transaction.atomic
def switch(administrator: User, campaign: Campaign, *, on: bool) -> None:
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    if on and not record_of(campaign).good_enough:
        raise RefusedError(Refusal.conflict, _("The model's record here is not yet good enough for that."))
    campaign.cleared_by = models_in_use(campaign) if on else ""
    campaign.save(update_fields=["cleared_by"])
    log.record(Action.CLEARANCE_ON if on else Action.CLEARANCE_OFF, administrator, campaign.id, models_in_use(campaign))


def clear_routine_cases() -> None:
    for campaign in Campaign.objects.exclude(cleared_by=""):
        if _still_earned(campaign):
            offered = campaign.visits.filter(
                unread=True, turn=AwaitedRead.FIRST, priority=Priority.ROUTINE, finished=True, clearance=""
            )
            for visit in offered.order_by("place")[:BATCH]:
                _offer(visit)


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
def _offer(visit: Visit) -> None:
    revision, visit = visit.revision, readings.lock_with_person(visit)
    if not visit.unread or visit.revision != revision or not visit.campaign.cleared_by:
        return
    captures = without_failed_attempts(list(visit.captures.select_related("result")))
    known_disease = FinalGrade.objects.filter(Q(referable=True) | Q(stage__gt=0), visit__person=visit.person_id)
    if (
        any(each.result.bundle != visit.campaign.cleared_by or each.result.summary["grade"] != 0 for each in captures)
        or visit.context.get("pregnant")
        or visit.readings.exists()
        or known_disease.exists()
        or Lease.objects.filter(visit=visit, until__gt=timezone.now()).exists()
    ):
        visit.clearance = Clearance.UNSUITABLE
    else:
        visit.clearance = Clearance.SPOT_CHECK if is_sampled("spot check", visit.id) else Clearance.CLEARED
    visit.save(update_fields=["clearance"])
    if visit.clearance == Clearance.CLEARED:
        findings = {each.eye: EyeFinding(gradable=True, stage=0, oedema=Oedema.NONE) for each in captures}
        reading = Reading(visit=visit, part=ReadingType.CLEARANCE, assisted=True)
        readings.write(reading, readings.Submission(visit.revision, findings))
        log.record(Action.CASE_CLEARED, log.SYSTEM, visit.campaign_id, visit.id, visit.campaign.cleared_by)
