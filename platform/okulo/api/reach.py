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
from okulo.screening.models import Capture, SentFile, Visit


def visits_of(device: Device) -> QuerySet[Visit]:
    """Returns the visits that the device's worker started, and those whose open retake was given to that worker."""
    retakes = NextStep.objects.filter(visit=OuterRef("id"), kind=Kind.RETAKE, owner=device.user_id)
    return Visit.objects.filter(Q(worker=device.user_id) | Exists(retakes), campaign=device.campaign_id)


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
