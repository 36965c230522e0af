"""Which visits and captures a device's token reaches. They are its worker's, whichever of their devices sent them."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from okulo.accounts.refusals import record_refusal
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may
from okulo.campaigns.models import Device
from okulo.care.models import NextStep
from okulo.clinical.steps import Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.field.models import CancelledVisit
from okulo.screening.models import Capture, SentFile, Visit

# The first new photograph sends the visit back to a reader, and the rest must still be taken in.
IS_RETAKE = Q(kind=Kind.RETAKE) | Q(kind=Kind.AWAITING_GRADE, visit__final_grades__isnull=False)


def visits_of(device: Device) -> QuerySet[Visit]:
    """Returns the visits that the device's worker started, and those whose open retake was given to that worker."""
    retakes = NextStep.objects.filter(visit=OuterRef("id"), owner=device.user_id).filter(IS_RETAKE)
    return Visit.objects.filter(Q(worker=device.user_id) | Exists(retakes), campaign=device.campaign_id)


def visit_to_correct(device: Device, visit_id: UUID) -> Visit:
    """Returns one of those visits. A correction is sent after what it corrects, so one that is missing has gone."""
    return _still_there(visits_of(device).filter(id=visit_id).first())


def capture_to_correct(device: Device, capture_id: UUID) -> Capture:
    return _still_there(Capture.objects.filter(visit__in=visits_of(device), id=capture_id).first())


def visit_to_move_to(device: Device, visit_id: UUID) -> Visit:
    """Returns one of those visits, whose start may still be waiting in the phone's queue."""
    if not any(kind.objects.filter(id=visit_id).exists() for kind in (Visit, CancelledVisit)):
        raise RefusedError(Refusal.not_found)
    return visit_to_correct(device, visit_id)


def _still_there[Row](row: Row | None) -> Row:
    if row is None:
        raise RefusedError(Refusal.stale, _("This is no longer among your visits, so nothing was changed."))
    return row


def captures_of(device: Device) -> QuerySet[Capture]:
    """Returns the captures of those visits, and the files that the worker sent into anyone else's."""
    own = visits_of(device).filter(id=OuterRef("visit"))
    sent = SentFile.objects.filter(capture=OuterRef("id"), worker=device.user_id)
    return Capture.objects.filter(Exists(own) | Exists(sent), visit__campaign=device.campaign_id)


def note_sent_file(device: Device, capture_id: UUID) -> None:
    """Lets a worker have the result of a file that they hold, where a colleague began the visit that it belongs to."""
    if Capture.objects.filter(id=capture_id).exclude(visit__worker=device.user_id).exists():
        SentFile.objects.get_or_create(capture_id=capture_id, worker=device.user)


def visit_to_add_to(device: Device, visit_id: UUID) -> Visit:
    """Returns a visit that the device may add to or finish.

    A phone that changes hands may still hold the rest of its last worker's visit. That is taken once the old token
    has ended, from a device enrolled since the visit began, and gives no right to the visit's results.
    """
    if own := visits_of(device).filter(id=visit_id).first():
        return own
    visit = get_object_or_404(Visit, id=visit_id, campaign=device.campaign_id)
    if visit.device and visit.captured_at < device.created_at:
        if visit.device.revoked_at or not may(visit.worker, Ability.capture, visit.campaign_id):
            return visit
        Device.objects.filter(id=visit.device.id, claimed_by=None).update(claimed_by=device.user)
    record_refusal(Action.ACCESS_REFUSED, device.user, device.campaign_id, visit.id, "another worker's visit")
    message = _("Another field worker began this visit. If this phone was theirs, ask an administrator to revoke it.")
    raise RefusedError(Refusal.not_found, message)
