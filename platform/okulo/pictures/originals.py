"""The file as it was received. It may hold a name or a face, so it is guarded like identity.

It is kept for a time after grading, so that a decoder's mistake can be seen and put right.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.results import enqueue_again
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.pictures.damage import read_stored
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Damage
from okulo.vault import store

KEPT_AFTER_GRADING = timedelta(days=90)
BATCH = 2000


def open_original(doctor: User, capture: Capture) -> bytes:
    """Returns the file that a capture came from, and records who took it."""
    content = _read_original(doctor, capture)
    log.record(Action.ORIGINAL_OPENED, doctor, capture.visit.campaign_id, capture.visit_id, f"capture {capture.id}")
    return content


def analyse_again(doctor: User, capture: Capture) -> None:
    """Has the file decoded and analysed afresh. If that shows anything new, the visit goes back to a reader."""
    _read_original(doctor, capture)
    with transaction.atomic():
        visit = lock_visit(capture.visit)
        holder = Capture.objects.exclude(upload="").filter(id=capture.file_holder.id).first()
        if holder is None:
            raise RefusedError(Refusal.stale)
        if enqueue_again(holder):
            log.record(Action.ANALYSIS_REPEATED, doctor, visit.campaign_id, visit.id, f"capture {holder.id}")


def _read_original(doctor: User, capture: Capture) -> bytes:
    require(doctor, Ability.adjudicate, capture.visit.campaign_id)
    holder = capture.file_holder
    if not holder.upload:
        raise RefusedError(Refusal.conflict, _("The file as it was received is no longer kept."))
    content = read_stored(holder, "upload")
    if content is None:
        raise RefusedError(Refusal.conflict, _("The file as it was received is missing or damaged."))
    return content


def discard_original(holder: Capture) -> None:
    """Deletes a capture's file once the present transaction, which holds the visit's lock, has committed."""
    if holder.upload:
        store.delete_after_commit([holder.upload])
        Capture.objects.filter(id=holder.id).update(upload="", upload_damage="")


def delete_expired() -> None:
    """Deletes the files of visits graded long enough ago. One that is the only copy of an image stays."""
    if not server_clock.is_trusted():
        return
    for holder in list(_expired().select_related("visit")[:BATCH]):
        if all(read_stored(page, "image") for page in [holder, *holder.further_pages.all()]):
            _expire(holder)


def _expired() -> QuerySet[Capture]:
    limit = timezone.now() - KEPT_AFTER_GRADING
    graded = Capture.objects.filter(received_at__lt=limit, visit__case__unread=False, image_damage="", jobs=None)
    copied = graded.exclude(upload="").exclude(image="").exclude(further_pages__image="")
    whole = copied.exclude(further_pages__image_damage__in=Damage.values)
    return whole.exclude(visit__readings__created_at__gte=limit)


@transaction.atomic
def _expire(holder: Capture) -> None:
    visit = lock_visit(holder.visit)
    if _expired().contains(holder):
        discard_original(holder)
        log.record(Action.ORIGINAL_EXPIRED, log.SYSTEM, visit.campaign_id, visit.id, f"capture {holder.id}")
