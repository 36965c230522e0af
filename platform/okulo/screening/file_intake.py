"""Taking in a camera's file, with its participant and visit, all or nothing."""

from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.errors import Refusal, RefusedError
from okulo.file_uploads import Upload
from okulo.screening.capture_intake import Arrival, record_capture
from okulo.screening.clock import true_capture_time
from okulo.screening.intake import Sender, VisitStart, open_visit
from okulo.screening.models import Capture, Consent
from okulo.screening.priority import lock_visit
from okulo.vault import keys
from okulo.vault.models import DoomedFile


@keys.one_key()
def receive_file(sender: Sender, upload: Upload, *, bulk: bool, device_now: datetime | None = None) -> bool:
    """Returns whether the server already had it. A copy may have another name and date, and is still the same file."""
    upload = replace(upload, captured_at=true_capture_time(upload.captured_at, device_now, timezone.now()))
    arrival = Arrival(upload.capture, upload.visit, upload.image, upload.eye, bulk=bulk)
    if not Capture.objects.filter(id=arrival.id).exists() and _record(sender, upload, arrival, arrival.put_on_trial()):
        return False
    _check_same_file(sender, arrival)
    return True


@transaction.atomic
def _record(sender: Sender, upload: Upload, arrival: Arrival, trial: DoomedFile) -> bool:
    start = VisitStart(upload.participant, Consent.HELD_BY_SENDER, upload.captured_at, upload.identity)
    visit, is_new = open_visit(sender, upload.visit, start)
    visit = visit if is_new else lock_visit(visit)
    # Finished here, so that recording the capture ranks the visit once and not twice.
    was_finished, visit.finished = visit.finished, True
    _, created = record_capture(sender, visit, arrival, trial)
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
