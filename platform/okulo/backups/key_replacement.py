"""Takes the dashboard's request for new keys, which a chore then carries out."""

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import require_running_the_server
from okulo.people import search_key
from okulo.vault.models import RotationRequest
from okulo.vault.turns import Turn

TURN = Turn("rotation", "The keys are already being replaced.")


@transaction.atomic
def ask_for_new_keys(user: User) -> None:
    require_running_the_server(user)
    if not RotationRequest.objects.exists():
        RotationRequest.objects.create()
        log.record(Action.ROTATION_ASKED, user)


def is_unfinished() -> bool:
    return RotationRequest.objects.exists() or search_key.is_moving()
