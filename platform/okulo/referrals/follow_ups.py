"""Making and closing referrals, retakes and recalls."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.errors import Refusal, RefusedError
from okulo.referrals.models import FollowUp, Outcome
from okulo.referrals.rules import REFERRALS, EyeFinding, Reason, decide
from okulo.screening.models import Visit
from okulo.screening.priority import lock_visit


def follow_from_reading(reader: User, visit: Visit, eyes: Sequence[EyeFinding], *, complete: bool) -> FollowUp:
    """Call with the visit locked. A referral from an earlier visit stays open: only its outcome closes it."""
    history = FollowUp.objects.filter(
        visit__participant=visit.participant_id, visit__captured_at__lte=visit.captured_at
    )
    last = history.last()
    retaken = last is not None and last.reason == Reason.UNGRADABLE
    table = visit.campaign.referral_table
    decision = decide(eyes, table, complete=complete, already_retaken=retaken)
    due_on = decision.due_on(timezone.localdate(visit.captured_at))

    # A second look that misses what the first one saw must not cancel or delay a referral.
    standing = history.filter(visit=visit, outcome="", kind__in=REFERRALS).exclude(reason=Reason.UNGRADABLE).first()
    if standing and (decision.kind not in REFERRALS or due_on >= standing.due_on):
        return standing

    answered = history.filter(Q(visit=visit) | ~Q(kind__in=REFERRALS), outcome="")
    for earlier in list(answered.select_for_update(of=["self"])):
        _close(reader, earlier, Outcome.SUPERSEDED if earlier.visit_id == visit.id else Outcome.SCREENED_AGAIN)
    follow_up = FollowUp.objects.create(
        visit=visit, kind=decision.kind, reason=decision.reason, table=table, due_on=due_on
    )
    log.record(Action.FOLLOW_UP_CREATED, reader, visit.campaign_id, visit.id, f"follow-up {follow_up.id}")
    return follow_up


@transaction.atomic
def close(user: User, follow_up: FollowUp, outcome: str) -> None:
    require(user, Ability.follow_up, follow_up.visit.campaign_id)
    lock_visit(follow_up.visit)
    follow_up = FollowUp.objects.select_for_update().get(id=follow_up.id)
    if follow_up.outcome:
        raise RefusedError(Refusal.stale, f"This was already closed: {follow_up.get_outcome_display().lower()}.")
    _close(user, follow_up, outcome)


def _close(user: User, follow_up: FollowUp, outcome: str) -> None:
    follow_up.outcome, follow_up.closed_at = outcome, timezone.now()
    follow_up.save()
    visit = follow_up.visit
    log.record(Action.FOLLOW_UP_CLOSED, user, visit.campaign_id, visit.id, f"follow-up {follow_up.id}")
