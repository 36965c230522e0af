"""Pictures that may show no eye, such as a face sent by mistake. A reader looks, and then keeps or deletes each."""

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import model_result_of
from okulo.analysis.models import LesionMap, Result
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require
from okulo.clinical.model_results import Modality
from okulo.common.errors import Refusal, RefusedError
from okulo.pictures.originals import discard_original
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, DeletedCapture, Visit
from okulo.screening.signals import Change, announce_visit_change
from okulo.vault import store


def may_be_deleted(capture: Capture) -> bool:
    """Says whether a picture failed the quality check, and neither the model nor a reader has made anything of it."""
    result = model_result_of(capture)
    if result is None or result.gradable or result.would_refer:
        return False
    visit = capture.visit
    if not visit.readings.filter(amendment=None, eyes__eye=capture.eye, eyes__stage__isnull=False).exists():
        return True
    # The eye's stage may rest on this picture, unless it shows no retina and the eye has another.
    return result.modality == Modality.OTHER and visit.captures.filter(eye=capture.eye).count() > 1


def may_be_covered_again(capture: Capture) -> bool:
    """Says whether a picture is on show only because a reader overruled the model."""
    result = model_result_of(capture)
    return not capture.covered and result is not None and result.modality == Modality.OTHER


def deletions_from(visit: Visit) -> list[Event]:
    """Lists who deleted a picture of a visit, and when."""
    return list(Event.objects.filter(subject=str(visit.id), action=Action.PICTURE_DELETED))


@transaction.atomic
def confirm_retina(reader: User, capture: Capture) -> None:
    """Uncovers a picture for every reader, and lets it into letters and exports."""
    visit, capture = _lock_once_seen(reader, capture)
    if Capture.objects.filter(id=capture.id, covered=True).update(covered=False):
        log.record(Action.RETINA_CONFIRMED, reader, visit.campaign_id, visit.id, f"capture {capture.id}")


@transaction.atomic
def cover_again(reader: User, capture: Capture) -> None:
    """Takes back a reader's word that a picture shows a retina."""
    visit, capture = _lock_once_seen(reader, capture)
    if may_be_covered_again(capture):
        Capture.objects.filter(id=capture.id).update(covered=True)
        log.record(Action.PICTURE_COVERED, reader, visit.campaign_id, visit.id, f"capture {capture.id}")


@transaction.atomic
def delete_picture(reader: User, capture: Capture) -> None:
    """Deletes a picture for good, with the file that it came in. The file's other pages stay."""
    visit, capture = _lock_once_seen(reader, capture)
    if not may_be_deleted(capture):
        raise RefusedError(
            Refusal.conflict, _("The model or a reader has graded this picture, so it can't be deleted.")
        )
    tombstone = DeletedCapture.objects.create(id=capture.id)
    discard_picture(capture)
    announce_visit_change(visit, Change.STRAY_DELETED)
    log.record(Action.PICTURE_DELETED, reader, visit.campaign_id, visit.id, f"capture {tombstone.id}")


def discard_picture(capture: Capture) -> None:
    """Deletes a picture, its file and all that the models said of it. The caller has locked it, and announces this."""
    discard_original(capture.file_holder)
    store.delete_after_commit([capture.image_name])
    capture.further_pages.update(page_of=None)
    capture.trials.all().delete()
    LesionMap.objects.filter(capture=capture).delete()
    Result.objects.filter(capture=capture).delete()
    capture.delete()


def _lock_once_seen(reader: User, capture: Capture) -> tuple[Visit, Capture]:
    """Locks a picture's visit, if the reader has looked at it. A blood-filled eye can be taken for no retina."""
    require(reader, Ability.grade, capture.visit.campaign_id)
    visit = lock_visit(capture.visit)
    present = visit.captures.filter(id=capture.id).first()
    if present is None or visit.erased:
        raise RefusedError(Refusal.stale)
    views = Event.objects.filter(subject=str(visit.id), actor=str(reader), detail=f"capture {capture.id}")
    if present.is_viewable and not views.filter(action=Action.IMAGE_VIEWED).exists():
        raise RefusedError(Refusal.conflict, _("Look at the picture first."))
    return visit, present
