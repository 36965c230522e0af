"""Erasing who a person is and what their eyes look like. Their grades stay, under a code that leads to nobody."""

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.grading.models import KnownCase, Reading
from okulo.referrals import follow_ups
from okulo.referrals.models import FollowUp, Step
from okulo.referrals.rules import REFERRALS
from okulo.referrals.states import Outcome
from okulo.screening.identity import lock_participant, match_keys
from okulo.screening.models import Capture, Duplicate, Job, LesionMap, Participant, Result, TrialResult, Visit
from okulo.vault import store

BATCH = 500


@transaction.atomic
def withdraw_consent(administrator: User, participant: Participant) -> None:
    require(administrator, Ability.administer, participant.campaign_id)
    _erase(administrator, lock_participant(participant.id), "consent withdrawn")


def past_retention(campaign: Campaign, years: int) -> QuerySet[Participant]:
    """Nobody is erased while a visit is unread or a referral open."""
    limit = timezone.now() - relativedelta(years=years)
    old = Q(last_visit_at__lt=limit) | Q(last_visit_at=None, created_at__lt=limit)
    waiting = Visit.objects.filter(participant=OuterRef("id"), unread=True)
    referred = FollowUp.objects.filter(visit__participant=OuterRef("id"), outcome="", kind__in=REFERRALS)
    return campaign.participants.filter(old, ~Exists(waiting), ~Exists(referred), erased_at=None, merged_into=None)


def apply_retention_limits() -> None:
    for campaign in Campaign.objects.all():
        if campaign.retention_years:
            due = past_retention(campaign, campaign.retention_years)
            for participant_id in due.values_list("id", flat=True)[:BATCH]:
                with transaction.atomic():
                    participant = lock_participant(participant_id)
                    if due.filter(id=participant.id).exists():
                        _erase(None, participant, "retention limit")


def _erase(user: User | None, participant: Participant, why: str) -> None:
    visits = list(participant.visits.select_for_update(no_key=True).order_by("id"))
    captures = Capture.objects.filter(visit__in=visits)
    # A worker that died may have written an image without recording it.
    store.doom([name for capture in captures for name in {*capture.stored_names, capture.image_name}])
    for derived in (Job, LesionMap, TrialResult):
        derived.objects.filter(capture__in=captures).delete()
    Result.objects.filter(capture__in=captures).update(sealed_heat_map=None)
    captures.update(upload="", image="", image_digest="", content_digest="")
    KnownCase.objects.filter(final__visit__in=visits).delete()
    Reading.objects.filter(visit__in=visits).update(sealed_remarks=None)
    Step.objects.filter(follow_up__visit__in=visits).update(sealed_note=None)
    participant.visits.update(erased=True, unread=False, context={}, content_digest="")

    registrations = Participant.objects.filter(Q(id=participant.id) | Q(merged_into=participant))
    Duplicate.objects.filter(Q(earlier__in=registrations) | Q(later__in=registrations)).delete()
    registrations.update(sealed_identity=None, erased_at=timezone.now(), **match_keys(participant.campaign_id, {}))
    for follow_up in FollowUp.objects.filter(visit__in=visits, outcome=""):
        follow_ups.close(user, follow_up, Outcome.ERASED)
    log.record(Action.PARTICIPANT_ERASED, user or log.SYSTEM, participant.campaign_id, participant.id, why)
