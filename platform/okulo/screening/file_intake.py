"""Taking in a camera's file, with its person and visit, all or nothing."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import Upload
from okulo.screening.capture_intake import Arrival, record_capture
from okulo.screening.clock import date_file
from okulo.screening.intake import Sender, VisitStart, open_visit
from okulo.screening.models import Capture, Consent, Visit
from okulo.screening.priority import lock_visit
from okulo.vault import keys
from okulo.vault.models import PendingDeletion


@keys.one_key()
def receive_file(sender: Sender, upload: Upload, *, bulk: bool, device_now: datetime | None = None) -> bool:
    """Returns whether the server already had it. A copy may have another name and date, and is still the same file."""
    now = server_clock.best_estimate(timezone.now(), device_now)
    own_date = date_file(upload.captured_at, device_now, now)
    upload = replace(upload, captured_at=own_date or now)
    arrival = Arrival(upload.capture, upload.visit, upload.image, upload.eye, bulk=bulk)
    is_new = not Capture.objects.filter(id=arrival.id).exists()
    if is_new and _record(sender, upload, arrival, arrival.stage(), undated=own_date is None):
        return False
    _check_same_file(sender, arrival)
    return True


@transaction.atomic
def _record(sender: Sender, upload: Upload, arrival: Arrival, staged: PendingDeletion, *, undated: bool) -> bool:
    start = VisitStart(upload.person, Consent.HELD_BY_SENDER, upload.captured_at, upload.identity)
    visit, is_new = open_visit(sender, upload.visit, start)
    visit = visit if is_new else lock_visit(visit)
    if is_new and undated:
        _date_before_last_visit(visit)
    # Finished here, so that recording the capture ranks the visit once and not twice.
    was_finished, visit.finished = visit.finished, True
    _, created = record_capture(sender, visit, arrival, staged)
    if created and not was_finished:
        log.record(Action.VISIT_FINISHED, sender.user, visit.campaign_id, visit.id)
    if not created and not visit.erased:
        # A copy got in first, so this one must leave no empty visit.
        transaction.set_rollback(True)
    return created


def _date_before_last_visit(visit: Visit) -> None:
    """Keeps a file of unknown age from counting as the person's latest screening, which would close their recall."""
    last = visit.person.visits.exclude(id=visit.id).aggregate(at=Max("captured_at"))["at"]
    if last:
        visit.captured_at = min(visit.captured_at, last - timedelta(seconds=1))
        visit.save(update_fields=["captured_at"])


def _check_same_file(sender: Sender, arrival: Arrival) -> None:
    known = Capture.objects.select_related("visit").filter(id=arrival.id).first()
    if known and (
        known.visit.campaign_id != sender.campaign_id
        or not (known.visit.erased or known.image_digest == arrival.image_digest)
    ):
        raise RefusedError(Refusal.conflict)
