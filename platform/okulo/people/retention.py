"""Erasing people once their campaign's retention limit has passed."""

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from okulo.campaigns.models import Campaign
from okulo.people.erasure import erase
from okulo.referrals.models import FollowUp
from okulo.referrals.rules import REFERRALS
from okulo.screening import server_clock
from okulo.screening.identity import lock_participant
from okulo.screening.models import Participant, Visit

BATCH = 500


def past_retention(campaign: Campaign, years: int) -> QuerySet[Participant]:
    """Nobody is erased while a visit is unread or a referral open."""
    limit = timezone.now() - relativedelta(years=years)
    old = Q(last_visit_at__lt=limit) | Q(last_visit_at=None, created_at__lt=limit)
    waiting = Visit.objects.filter(participant=OuterRef("id"), unread=True)
    referred = FollowUp.objects.filter(visit__participant=OuterRef("id"), outcome="", kind__in=REFERRALS)
    return campaign.participants.filter(old, ~Exists(waiting), ~Exists(referred), erased_at=None, merged_into=None)


def apply_retention_limits() -> None:
    """Erases those who are due, unless the server's clock is in doubt."""
    for campaign in Campaign.objects.all():
        if campaign.retention_years:
            due = past_retention(campaign, campaign.retention_years)
            for participant_id in due.values_list("id", flat=True)[:BATCH]:
                # Asked after the limit was worked out, so that a jump between the two can't slip through.
                if not server_clock.is_trusted():
                    return
                with transaction.atomic():
                    participant = lock_participant(participant_id)
                    if due.filter(id=participant.id).exists():
                        erase(None, participant, "retention limit")
