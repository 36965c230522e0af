"""Recording refusals. The audit log is permanent, so no caller may fill it by being refused over and over."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from okulo.accounts.models import RefusalCount
from okulo.audit import log
from okulo.audit.models import Action
from okulo.vault.keys import keyed_digest

MOST_A_DAY = 10
LAST_OF_THE_DAY = "(any more today are not recorded)"


def record_refusal(
    action: Action, actor: object, campaign_id: UUID | None = None, subject: object = "", detail: str = ""
) -> None:
    """Records a caller's first refusals of each kind on each day. The last of them says that it is the last."""
    today = timezone.localdate()
    digest = keyed_digest("refusal", f"{today} {action} {actor} {campaign_id} {detail}".encode())
    if RefusalCount.objects.filter(digest=digest, recorded__gte=MOST_A_DAY).exists():
        return
    RefusalCount.objects.exclude(day=today).delete()
    with transaction.atomic():
        count, _ = RefusalCount.objects.select_for_update().get_or_create(digest=digest, defaults={"day": today})
        if count.recorded >= MOST_A_DAY:
            return
        count.recorded += 1
        count.save()
        if count.recorded == MOST_A_DAY:
            detail = f"{detail} {LAST_OF_THE_DAY}".strip()
        log.record(action, actor, campaign_id, subject, detail)
