"""What readers do with stored photographs."""

from collections.abc import Iterator

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.errors import Refusal, RefusedError
from okulo.screening.models import Capture, Eye
from okulo.screening.priority import lock_visit, reprioritise
from okulo.vault import store
from okulo.vault.envelope import UnopenableError


def open_image(reader: User, capture: Capture) -> bytes:
    """Only ever the anonymised copy."""
    require(reader, Ability.grade, capture.visit.campaign_id)
    if not capture.image:
        raise RefusedError(Refusal.not_found, "This photograph has no viewable copy.")
    log.record(Action.IMAGE_VIEWED, reader, capture.visit.campaign_id, capture.visit_id, f"capture {capture.id}")
    return store.get(capture.image)


@transaction.atomic
def correct_side(reader: User, capture: Capture, eye: Eye) -> None:
    require(reader, Ability.grade, capture.visit.campaign_id)
    visit = lock_visit(capture.visit)
    capture.refresh_from_db()
    if capture.eye != eye:
        detail = f"capture {capture.id} from {capture.eye} to {eye}"
        capture.eye = eye
        capture.save(update_fields=["eye"])
        reprioritise(visit, news=True)
        log.record(Action.SIDE_CORRECTED, reader, visit.campaign_id, visit.id, detail)


def find_damage() -> Iterator[str]:
    for capture in Capture.objects.order_by().iterator():
        problem = _problem_with(capture)
        if problem:
            # A worker may have just replaced the upload with its anonymised copy.
            capture.refresh_from_db()
            problem = _problem_with(capture)
        if problem:
            yield f"The image of capture {capture.id} is {problem}."


def _problem_with(capture: Capture) -> str | None:
    try:
        store.get(capture.image or capture.upload)
    except FileNotFoundError:
        return "missing"
    except UnopenableError:
        return "damaged"
    return None
