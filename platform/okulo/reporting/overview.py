"""A campaign in numbers."""

from django.db.models import Count

from okulo.campaigns.models import Campaign
from okulo.referrals.models import FollowUp, Outcome
from okulo.referrals.rules import REFERRALS, Reason
from okulo.screening.models import Capture, Job


def totals(campaign: Campaign) -> dict[str, int]:
    referrals = FollowUp.objects.filter(visit__campaign=campaign, kind__in=REFERRALS)
    return {
        "Participants": campaign.participants.count(),
        "Photographs": Capture.objects.filter(visit__campaign=campaign).count(),
        "Awaiting analysis": Job.objects.filter(capture__visit__campaign=campaign).count(),
        "Awaiting a reader": campaign.visits.filter(unread=True).count(),
        "Visits graded": campaign.visits.filter(unread=False).count(),
        "Open referrals": referrals.filter(outcome="").count(),
    }


def findings(campaign: Campaign) -> dict[str, int]:
    standing = FollowUp.objects.filter(visit__campaign=campaign).exclude(outcome=Outcome.SUPERSEDED)
    counts = dict(standing.order_by().values_list("reason").annotate(Count("id")))
    return {str(reason.label): counts[reason] for reason in Reason if reason in counts}
