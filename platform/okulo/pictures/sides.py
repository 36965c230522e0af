"""Which eye a picture shows. The model proposes, and a reader decides, before or after grading."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction

from okulo.accounts.models import User
from okulo.analysis.captures import captures_with_results, model_result_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Eye, Visit
from okulo.screening.signals import sides_changed


def propose_sides(visit: Visit) -> dict[Capture, Eye]:
    """Gives the model's guess for each picture whose side nobody stated. Where it can't tell, that stays unknown."""
    return {capture: proposed_side(capture) for capture in captures_with_results(visit) if capture.eye == Eye.UNKNOWN}


def proposed_side(capture: Capture) -> Eye:
    """Gives the side that the model takes a picture for."""
    result = model_result_of(capture)
    return Eye(result.looks_like) if result and result.looks_like else Eye.UNKNOWN


def correct_side(reader: User, capture: Capture, eye: str) -> None:
    """Moves one picture to another eye, as `confirm_sides` does."""
    confirm_sides(reader, capture.visit, {capture.id: eye})


@transaction.atomic
def confirm_sides(reader: User, visit: Visit, sides: Mapping[UUID, str]) -> None:
    """Sets the side of some of a visit's pictures, by their ids.

    Any move voids the visit's reads, and a final grade too. Moving the pictures back restores them.
    """
    require(reader, Ability.grade, visit.campaign_id)
    set_sides(reader, visit, sides)


def set_sides(user: User, visit: Visit, sides: Mapping[UUID, str]) -> None:
    """Does the work of `confirm_sides` in a transaction, for a caller that has checked the user's right to."""
    if not set(sides.values()) <= set(Eye.values):
        raise RefusedError(Refusal.invalid)
    visit = lock_visit(visit)
    before = dict(visit.captures.values_list("id", "eye"))
    if visit.erased or not sides.keys() <= before.keys():
        raise RefusedError(Refusal.stale)
    moves = {capture_id: str(eye) for capture_id, eye in sides.items() if eye != before[capture_id]}
    for capture_id, eye in moves.items():
        Capture.objects.filter(id=capture_id).update(eye=eye)
        detail = f"capture {capture_id} from {before[capture_id]} to {eye}"
        log.record(Action.SIDE_CORRECTED, user, visit.campaign_id, visit.id, detail)
    if moves:
        sides_changed.send(Visit, visit=visit, before=before, after=before | moves)
