"""Keeps reports quick. A small campaign's are worked out on request, and a large one's come from a recent snapshot."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.utils import timezone

from okulo.campaigns.models import Campaign
from okulo.reporting import ledger
from okulo.reporting.camera_record import camera_record
from okulo.reporting.metrics import Figures
from okulo.reporting.model_record import model_record
from okulo.reporting.overview import overview
from okulo.reporting.planning_basis import planning_basis
from okulo.reporting.reader_quality import reader_quality

REPORTS: dict[str, Callable[[Campaign], Figures]] = {
    "overview": overview,
    "model": model_record,
    "cameras": camera_record,
    "readers": reader_quality,
    "plan": planning_basis,
}
# A campaign with more visits than this, or more people than this times the ratio, is large.
LARGE = 1000
PEOPLE_TO_VISITS = 2
LIFETIME = timedelta(minutes=10)
# A ledger takes time in proportion to the register, so a very large campaign's is made less often.
PEOPLE_A_LEDGER_MINUTE = 5000


def _is_large(campaign: Campaign) -> bool:
    return campaign.visits.all()[LARGE:].exists() or campaign.people.all()[PEOPLE_TO_VISITS * LARGE :].exists()


def figures_of(campaign: Campaign, report: str) -> tuple[Figures, datetime | None]:
    """Returns a report's figures, with the time of their snapshot, or None where they are live."""
    snapshot = campaign.snapshots.filter(report=report).first()
    if snapshot:
        return snapshot.figures, snapshot.at
    return REPORTS[report](campaign), None


def ledger_of(campaign: Campaign) -> ledger.Ledger:
    """Gives a campaign's ledger. Raises `NotReadyError` for a large one whose first has yet to be made."""
    if snapshot := campaign.snapshots.filter(report=ledger.REPORT).first():
        return ledger.stored_ledger(snapshot)
    if _is_large(campaign):
        raise ledger.NotReadyError
    return ledger.live_ledger(campaign)


def refresh_stale() -> None:
    """Makes a new snapshot of each large campaign's report that has no recent one."""
    for campaign in filter(_is_large, Campaign.objects.all()):
        now = timezone.now()
        # One from the future was made by a wrong clock.
        fresh = campaign.snapshots.filter(at__range=(now - LIFETIME, now)).values_list("report", flat=True)
        for report in REPORTS.keys() - set(fresh):
            values = {"at": timezone.now(), "figures": REPORTS[report](campaign)}
            campaign.snapshots.update_or_create(report=report, defaults=values)
        lifetime = max(LIFETIME, timedelta(minutes=campaign.people.count() / PEOPLE_A_LEDGER_MINUTE))
        if not campaign.snapshots.filter(report=ledger.REPORT, at__range=(now - lifetime, now)).exists():
            ledger.store_ledger(campaign)
