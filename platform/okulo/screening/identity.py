"""Who a participant is. Sealed apart from clinical data, and opened only with a record of it."""

import json
from collections.abc import Mapping
from uuid import UUID

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.screening.models import Participant
from okulo.vault import keys


def seal_identity(participant_id: UUID, identity: Mapping[str, object]) -> bytes:
    return keys.seal(json.dumps(identity, default=str).encode(), f"identity/{participant_id}")


@transaction.atomic
def open_identity(user: User, participant: Participant) -> dict[str, str]:
    require(user, Ability.follow_up, participant.campaign_id)
    log.record(Action.IDENTITY_VIEWED, user, participant.campaign_id, participant.id)
    return dict(json.loads(keys.unseal(bytes(participant.sealed_identity), f"identity/{participant.id}")))
