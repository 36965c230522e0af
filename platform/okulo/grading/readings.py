"""Saving a reader's grades, and what they may see once they have."""

from collections.abc import Mapping

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.errors import Refusal, RefusedError
from okulo.grading.models import EyeGrade, Lease, Reading
from okulo.grading.queue import held_by_others
from okulo.referrals.follow_ups import follow_from_reading
from okulo.referrals.models import FollowUp
from okulo.referrals.rules import EyeFinding
from okulo.screening.models import Capture, Eye, Visit
from okulo.screening.priority import lock_visit, missing_eyes
from okulo.vault import keys


@transaction.atomic
def save_reading(reader: User, visit: Visit, revision: int, findings: Mapping[Eye, EyeFinding]) -> FollowUp:
    require(reader, Ability.grade, visit.campaign_id)
    visit = lock_visit(visit)
    captures = list(visit.captures.all())
    if not visit.unread:
        raise RefusedError(Refusal.stale, "This case has already been graded. Nothing was changed.")
    if held_by_others(reader).filter(visit=visit).exists():
        raise RefusedError(Refusal.stale, "A colleague has this case open. Your grades were not saved.")
    if revision != visit.revision or set(findings) != {capture.eye for capture in captures}:
        raise RefusedError(Refusal.stale, "This visit changed while you had it open. Look again, then save.")
    for eye, finding in findings.items():
        if finding.gradable and not any(capture.image for capture in captures if capture.eye == eye):
            raise RefusedError(Refusal.invalid, f"{eye.label}: there is no image to see, so mark it ungradable.")

    reading = Reading.objects.create(visit=visit, reader=reader, revision=revision)
    EyeGrade.objects.bulk_create(
        EyeGrade(reading=reading, eye=eye, gradable=each.gradable, stage=each.stage, oedema=each.oedema or "")
        for eye, each in findings.items()
    )
    visit.unread = False
    visit.save(update_fields=["unread"])
    Lease.objects.filter(visit=visit).delete()
    follow_up = follow_from_reading(reader, visit, list(findings.values()), complete=not missing_eyes(visit, captures))
    log.record(Action.CASE_GRADED, reader, visit.campaign_id, visit.id)
    return follow_up


def may_see_opinions(visit: Visit) -> bool:
    """The model's grade and earlier readings would sway a reader, so they stay hidden while a case is to be read."""
    return not visit.unread


def open_heat_map(reader: User, capture: Capture) -> bytes:
    require(reader, Ability.grade, capture.visit.campaign_id)
    if not may_see_opinions(capture.visit):
        raise RefusedError(Refusal.forbidden, "The heat map is shown once the case is graded.")
    if not hasattr(capture, "result") or not capture.result.sealed_heat_map:
        raise RefusedError(Refusal.not_found, "This photograph has no heat map.")
    return keys.unseal(bytes(capture.result.sealed_heat_map), f"heat-map/{capture.id}")
