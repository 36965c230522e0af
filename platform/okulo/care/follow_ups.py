"""Making a visit's referral, retake or recall follow from its grades. Call each function with the visit locked."""

from django.db.models import QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Facility
from okulo.care import notices
from okulo.care.models import FollowUp, Remark, Step, Topic
from okulo.care.rules import REFERRALS, Decision, Kind, Reason
from okulo.care.states import Outcome, Status
from okulo.screening.models import Visit


def decided(visit: Visit) -> FollowUp | None:
    """What the visit's grades led to, open or closed."""
    standing = [
        each for each in visit.follow_ups.all() if each.outcome != Outcome.SUPERSEDED and each.reason != Reason.RETURN
    ]
    return standing[-1] if standing else None


def already_retaken(visit: Visit) -> bool:
    earlier = _history(visit).filter(visit__captured_at__lte=visit.captured_at)
    last = earlier.exclude(visit=visit, revision=visit.revision).exclude(reason=Reason.RETURN).last()
    return last is not None and last.reason == Reason.UNGRADABLE


def follow(reader: User | None, visit: Visit, decision: Decision, *, may_relax: bool) -> None:
    due_on = decision.due_on(timezone.localdate(visit.captured_at))
    current = decided(visit)
    if current:
        if (current.kind, current.reason, current.due_on) == (decision.kind, decision.reason, due_on):
            return
        hastens = (list(Kind).index(decision.kind), due_on) < (list(Kind).index(Kind(current.kind)), current.due_on)
        if not hastens and current.is_referral and (current.outcome or not may_relax):
            return
    if current and current.is_referral and not current.outcome and decision.kind in REFERRALS:
        _revise(reader, current, decision)
        return
    for standing in visit.follow_ups.filter(outcome=""):
        close(reader, standing, Outcome.SUPERSEDED)
    notices.queue(create(reader, visit, decision), Topic.RESULT)


def _revise(reader: User | None, referral: FollowUp, decision: Decision) -> None:
    """In place, so that its booking and history stay."""
    visit = referral.visit
    referral.kind, referral.reason, referral.revision = decision.kind, decision.reason, visit.revision
    referral.due_on = decision.due_on(timezone.localdate(visit.captured_at))
    referral.save()
    add_step(reader, referral, Remark.REGRADED, detail=str(referral.due_on))
    notices.queue(referral, Topic.RESULT)
    if referral.status != Status.CREATED:
        notices.queue(referral, Topic.REFERRAL)


def create(user: User | None, visit: Visit, decision: Decision) -> FollowUp:
    campaign = visit.campaign
    start = timezone.now() if decision.reason == Reason.RETURN else visit.captured_at
    follow_up = FollowUp.objects.create(
        campaign=campaign,
        visit=visit,
        revision=visit.revision,
        kind=decision.kind,
        reason=decision.reason,
        table=campaign.referral_table,
        due_on=decision.due_on(timezone.localdate(start)),
        facility=_facility_for(visit) if decision.kind in REFERRALS else None,
        owner_id=campaign.coordinator_id,
    )
    add_step(user, follow_up, Status.CREATED, action=Action.FOLLOW_UP_CREATED)
    return follow_up


def _facility_for(visit: Visit) -> Facility | None:
    if visit.site and visit.site.facility and visit.site.facility.in_use:
        return visit.site.facility
    facilities = Facility.objects.filter(campaign=visit.campaign_id, in_use=True)[:2]
    return facilities[0] if len(facilities) == 1 else None


def close_answered(user: User | None, visit: Visit) -> None:
    """A later graded visit answers a recall or retake, but never a referral. Call with all their visits locked."""
    history = _history(visit).exclude(reason=Reason.RETURN).exclude(outcome=Outcome.SUPERSEDED)
    if latest := history.select_related("visit").order_by("visit__captured_at").last():
        answered = _history(visit).filter(outcome="", visit__captured_at__lt=latest.visit.captured_at)
        for earlier in answered.exclude(kind__in=REFERRALS):
            close(user, earlier, Outcome.SCREENED_AGAIN)


def close(user: User | None, follow_up: FollowUp, outcome: Outcome, note: str = "") -> None:
    follow_up.outcome, follow_up.closed_at = outcome, timezone.now()
    follow_up.save()
    add_step(user, follow_up, outcome, note=note, action=Action.FOLLOW_UP_CLOSED)
    if outcome == Outcome.SUPERSEDED and follow_up.is_referral and follow_up.status != Status.CREATED:
        notices.queue(follow_up, Topic.REFERRAL)


def add_step(
    user: User | None,
    follow_up: FollowUp,
    what: str,
    *,
    detail: str = "",
    note: str = "",
    action: Action = Action.FOLLOW_UP_CHANGED,
) -> None:
    step = Step(follow_up=follow_up, by=user, what=what, detail=detail)
    step.seal("note", note.encode())
    step.save(force_insert=True)
    log.record(action, user or log.SYSTEM, follow_up.campaign_id, follow_up.visit_id, f"follow-up {follow_up.id}")


def _history(visit: Visit) -> QuerySet[FollowUp]:
    return FollowUp.objects.filter(visit__person=visit.person_id)
