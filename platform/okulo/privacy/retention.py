"""Erasing people once their campaign's retention limit has passed."""

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from okulo.campaigns import server_clock
from okulo.campaigns.models import Campaign
from okulo.care.models import NextStep
from okulo.people.identity import lock_person
from okulo.people.models import Person
from okulo.privacy.erasure import erase
from okulo.screening.models import Visit

BATCH = 500


def past_retention(campaign: Campaign, years: int) -> QuerySet[Person]:
    """Nobody is erased while a visit is unread or a referral open."""
    limit = timezone.now() - relativedelta(years=years)
    old = Q(last_visit_at__lt=limit) | Q(last_visit_at=None, created_at__lt=limit)
    waiting = Visit.objects.filter(person=OuterRef("id"), case__unread=True)
    referred = NextStep.objects.referrals().filter(person=OuterRef("id"))
    return campaign.people.filter(old, ~Exists(waiting), ~Exists(referred), erased_at=None, merged_into=None)


def apply_retention_limits() -> None:
    """Erases those who are due, unless the server's clock is in doubt."""
    for campaign in Campaign.objects.all():
        if campaign.retention_years:
            due = past_retention(campaign, campaign.retention_years)
            for person_id in due.values_list("id", flat=True)[:BATCH]:
                # Asked after the limit was worked out, so that a jump between the two can't slip through.
                if not server_clock.is_trusted():
                    return
                with transaction.atomic():
                    person = lock_person(person_id)
                    if due.filter(id=person.id).exists():
                        erase(None, person, "retention limit")
