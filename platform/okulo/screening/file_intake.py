"""Taking in a camera's file, with its person and visit, all or nothing."""

from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_uploads import Upload
from okulo.screening.capture_intake import Arrival, record_capture
from okulo.screening.clock import date_file
from okulo.screening.intake import Sender, VisitStart, open_visit
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Consent
from okulo.vault import keys
from okulo.vault.models import PendingDeletion


@keys.one_key()
def receive_file(sender: Sender, upload: Upload, *, bulk: bool, device_now: datetime | None = None) -> bool:
    """Takes in a file. Returns whether the server already had it, perhaps under another name and date."""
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
    start = VisitStart(upload.person, Consent.HELD_BY_SENDER, upload.captured_at, upload.identity, undated=undated)
    # Finished from the start, so that recording the capture ranks the visit once and not twice.
    visit, is_new = open_visit(sender, upload.visit, replace(start, camera=upload.camera), finished=True)
    if not is_new:
        visit = lock_visit(visit)
    was_finished = visit.finished and not is_new
    if not visit.finished:
        visit.finished = True
        visit.save(update_fields=["finished"])
    if visit.camera_id not in {None, upload.camera}:
        # One camera's threshold would be wrong for the other's photographs.
        visit.camera = None
        visit.save(update_fields=["camera"])
    _, created = record_capture(sender, visit, arrival, staged)
    if created and not was_finished:
        log.record(Action.VISIT_FINISHED, sender.user, visit.campaign_id, visit.id)
    if not created and not visit.erased:
        # A copy got in first, so this one must leave no empty visit.
        transaction.set_rollback(True)
    return created


def _check_same_file(sender: Sender, arrival: Arrival) -> None:
    known = Capture.objects.select_related("visit").filter(id=arrival.id).first()
    if known and (
        known.visit.campaign_id != sender.campaign_id
        or not (known.visit.erased or known.image_digest == arrival.image_digest)
    ):
        raise RefusedError(Refusal.conflict)
