"""Which audit events an administrator may read."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event

# Where these name no campaign, the actor and the subject may each belong to a different one.
DONE_TO_ANOTHER_ACCOUNT = (Action.USER_CREATED, Action.USER_RESET)


def audit_scopes(campaign_ids: Sequence[UUID]) -> list[Q]:
    """Returns a condition for each campaign's events, and one for the server's and the staff's that name none."""
    staff = _staff_names(campaign_ids)
    by_staff = Q(actor__in=[*staff, log.SYSTEM, log.STRANGER])
    about_staff = Q(subject__in=staff) | ~Q(action__in=DONE_TO_ANOTHER_ACCOUNT)
    return [*(Q(campaign_id=each) for each in campaign_ids), Q(by_staff, about_staff, campaign_id=None)]


def _staff_names(campaign_ids: Sequence[UUID]) -> list[str]:
    """Returns the present staff, and those who left and work in no other campaign."""
    removals = Event.objects.filter(action=Action.MEMBER_REMOVED).values_list("subject", "campaign_id")
    removed = {username for username, campaign_id in removals if campaign_id in campaign_ids}
    staff = User.objects.filter(Q(memberships__campaign__in=campaign_ids) | Q(username__in=removed, memberships=None))
    return list(staff.values_list("username", flat=True).distinct())
