"""What a reader may see of others' opinions. Each would sway a grade, so each waits until it can't."""

from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import AwaitedRead
from okulo.grading.queue import has_read
from okulo.screening.models import Capture, Visit


def may_see_model(reader: User, visit: Visit) -> bool:
    """Says whether a reader may see what the model made of a visit."""
    return visit.campaign.assisted or not visit.case.unread or has_read(reader, visit)


def may_see_readings(reader: User, visit: Visit) -> bool:
    """Says whether a reader may see colleagues' readings of a visit."""
    return not visit.case.unread or visit.case.awaited_read == AwaitedRead.ADJUDICATION or has_read(reader, visit)


def open_heat_map(reader: User, capture: Capture) -> bytes:
    """Gives a capture's heat map, to a reader who may see the model's opinion."""
    return _open(reader, capture, "result", "heat_map")


def open_lesion_layers(reader: User, capture: Capture) -> bytes:
    """Gives a capture's packed lesion outlines, to a reader who may see the model's opinion."""
    return _open(reader, capture, "lesion_map", "layers")


def _open(reader: User, capture: Capture, relation: str, column: str) -> bytes:
    require(reader, Ability.grade, capture.visit.campaign_id)
    if not may_see_model(reader, capture.visit):
        raise RefusedError(Refusal.forbidden, _("The model's opinion is shown once you have saved your own."))
    if not hasattr(capture, relation) or not (content := getattr(capture, relation).unseal(column)):
        raise RefusedError(Refusal.not_found)
    return bytes(content)
