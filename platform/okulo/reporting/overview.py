"""A campaign in numbers."""

from datetime import timedelta

import numpy as np
from django.db.models import Count, Q
from django.db.models.functions import TruncMonth

from okulo.campaigns.models import Campaign
from okulo.care.models import IS_REFERRAL, Fact
from okulo.clinical.findings import Stage
from okulo.clinical.progress import Status
from okulo.clinical.record import Happening
from okulo.grading.models import Case
from okulo.reporting.metrics import Figures

MOST_TIMED = 20_000
MONTHS_SHOWN = 12


def overview(campaign: Campaign) -> Figures:
    finals = campaign.final_grades.filter(latest=True).order_by()
    stages = dict(finals.values_list("stage").annotate(Count("id")))
    months = campaign.visits.annotate(month=TruncMonth("captured_at")).values_list("month").annotate(Count("id"))
    ungradable = Count("id", filter=Q(gradable=False))
    return {
        "funnel": _funnel(campaign),
        "visits": sum(count for _, count in months),
        "unread": Case.objects.filter(campaign=campaign, unread=True).count(),
        "open_referrals": campaign.next_steps.filter(IS_REFERRAL).count(),
        "stages": [stages.get(stage, 0) for stage in Stage],
        "months": [(f"{month:%Y-%m}", count) for month, count in sorted(months)[-MONTHS_SHOWN:]],
        "turnaround": _turnaround(campaign),
        "ungradable": {
            name: sorted(
                finals.values_list(column).annotate(Count("id"), ungradable=ungradable),
                key=lambda row: -row[2] / row[1],
            )
            for name, column in {"worker": "visit__worker__username", "camera": "visit__camera__name"}.items()
        },
    }


def _funnel(campaign: Campaign) -> dict[str, int]:
    """People, each counted once however often they came."""

    def people(**conditions: Q) -> dict[str, Count]:
        return {name: Count("visit__person", distinct=True, filter=each) for name, each in conditions.items()}

    referrals = campaign.visit_steps.filter(IS_REFERRAL)
    treatments = Fact.objects.filter(person__campaign=campaign, what=Happening.TREATED, retracted_at=None)
    return {
        **campaign.people.filter(merged_into=None).aggregate(
            on_roster=Count("id", filter=Q(invited=True)), screened=Count("last_visit_at")
        ),
        **campaign.final_grades.filter(latest=True).aggregate(**people(read=Q(), graded=Q(gradable=True))),
        **referrals.aggregate(**people(referred=Q(), attended=Q(status=Status.ATTENDED))),
        **treatments.aggregate(treated=Count("person", distinct=True)),
    }


def _turnaround(campaign: Campaign) -> Figures | None:
    """Days from photograph to final grade, over the most recent cases."""
    times = campaign.final_grades.order_by("-decided_at").values_list("decided_at", "visit__captured_at")[:MOST_TIMED]
    days = np.array([(decided - captured) / timedelta(days=1) for decided, captured in times])
    if not len(days):
        return None
    median, slowest_tenth = np.percentile(days, (50, 90)).tolist()
    bands = np.bincount(np.digitize(days, (1, 3, 7, 21)), minlength=5).tolist()
    return {"median": median, "slowest_tenth": slowest_tenth, "bands": bands}
