"""Keeps reports quick. A small campaign's are worked out on request, and a large one's come from a recent snapshot."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.utils import timezone

from okulo.campaigns.models import Campaign
from okulo.reporting.camera_record import camera_record
from okulo.reporting.metrics import Figures
from okulo.reporting.model_record import model_record
from okulo.reporting.overview import overview
from okulo.reporting.reader_quality import reader_quality

REPORTS: dict[str, Callable[[Campaign], Figures]] = {
    "overview": overview,
    "model": model_record,
    "cameras": camera_record,
    "readers": reader_quality,
}
# A campaign with more visits than this, or more people than this times the ratio, is large.
LARGE = 1000
PEOPLE_TO_VISITS = 50
LIFETIME = timedelta(minutes=10)


def _is_large(campaign: Campaign) -> bool:
    return campaign.visits.all()[LARGE:].exists() or campaign.people.all()[PEOPLE_TO_VISITS * LARGE :].exists()


def figures_of(campaign: Campaign, report: str) -> tuple[Figures, datetime | None]:
    """Returns a report's figures, with the time of their snapshot, or None where they are live."""
    snapshot = campaign.snapshots.filter(report=report).first()
    if snapshot:
        return snapshot.figures, snapshot.at
    return REPORTS[report](campaign), None


def refresh_stale() -> None:
    """Makes a new snapshot of each large campaign's report that has no recent one."""
    for campaign in filter(_is_large, Campaign.objects.all()):
        now = timezone.now()
        # One from the future was made by a wrong clock.
        fresh = campaign.snapshots.filter(at__range=(now - LIFETIME, now)).values_list("report", flat=True)
        for report in REPORTS.keys() - set(fresh):
            values = {"at": timezone.now(), "figures": REPORTS[report](campaign)}
            campaign.snapshots.update_or_create(report=report, defaults=values)
