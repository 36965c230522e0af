"""Everything that is overdue or stuck. Each list is a query of the present state, so nothing can drop off it unseen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.access import ROLES, Ability
from okulo.campaigns.models import Membership, Role
from okulo.care.models import Delivery, FollowUp, Notice
from okulo.care.rules import REFERRALS, Kind
from okulo.care.states import Status
from okulo.grading.models import Reading
from okulo.screening.models import AwaitedRead, Priority, Visit

READ_WITHIN = timedelta(days=21)
READ_URGENT_WITHIN = timedelta(days=1)
FINISH_WITHIN = timedelta(days=1)
BOOK_WITHIN = timedelta(days=14)
BOOK_URGENT_WITHIN = timedelta(days=2)
OUTCOME_WITHIN = timedelta(days=30)
RECALL_AHEAD = timedelta(days=30)


@dataclass(frozen=True)
class Check:
    label: Promise | str
    meaning: Promise | str
    rows: QuerySet[Any]


def checks(campaigns: Sequence[UUID]) -> dict[str, Check]:
    return _of_visits(campaigns) | _of_follow_ups(campaigns)


def _of_visits(campaigns: Sequence[UUID]) -> dict[str, Check]:
    now = timezone.now()
    unread = (
        Visit.objects.filter(campaign__in=campaigns, unread=True).select_related("campaign").order_by("place", "id")
    )
    urgent = Q(priority=Priority.URGENT, captured_at__lt=now - READ_URGENT_WITHIN)
    has_read = Reading.objects.filter(
        visit=OuterRef(OuterRef("id")), revision=OuterRef(OuterRef("revision")), reader=OuterRef("user")
    )
    could_read = Membership.objects.filter(
        ~Exists(has_read), campaign=OuterRef("campaign"), role=Role.OPHTHALMOLOGIST, user__is_active=True
    )
    return {
        "unread": Check(
            _("Not read"),
            _("No final grade after 21 days, or after one day at the highest priority."),
            unread.filter(urgent | Q(captured_at__lt=now - READ_WITHIN)),
        ),
        "no-reader": Check(
            _("No reader left"),
            _("Another reader is needed, and every ophthalmologist has read it. Add one to the campaign."),
            unread.filter(~Exists(could_read), turn__in=(AwaitedRead.FURTHER, AwaitedRead.ADJUDICATION)),
        ),
        "unfinished": Check(
            _("Not finished"),
            _("The phone never finished this visit. Photographs may still be waiting on it."),
            unread.filter(finished=False, captured_at__lt=now - FINISH_WITHIN),
        ),
    }


def _of_follow_ups(campaigns: Sequence[UUID]) -> dict[str, Check]:
    now, today = timezone.now(), timezone.localdate()
    standing = FollowUp.objects.filter(campaign__in=campaigns, outcome="").order_by("due_on", "id")
    standing = standing.select_related("visit", "campaign", "facility", "owner")
    referrals = standing.filter(kind__in=REFERRALS)
    slow = Q(created_at__lt=now - BOOK_WITHIN) | Q(kind=Kind.URGENT, created_at__lt=now - BOOK_URGENT_WITHIN)
    late = Q(due_on__lt=today)
    working = Membership.objects.filter(
        campaign=OuterRef("campaign"), user=OuterRef("owner"), user__is_active=True, role__in=ROLES[Ability.follow_up]
    )
    failed = Notice.objects.filter(delivery=Delivery.FAILED).values("follow_up")
    return {
        "not-booked": Check(
            _("Not booked"),
            _("No appointment after 14 days, or after two if urgent."),
            referrals.filter(slow | late, status__in=(Status.CREATED, Status.SENT)),
        ),
        "not-attended": Check(
            _("Not attended"),
            _("The appointment was missed, has passed, or is later than the due date."),
            referrals.filter(
                Q(status=Status.MISSED) | Q(status=Status.BOOKED) & ~Q(appointment_on__range=(today, F("due_on")))
            ),
        ),
        "no-outcome": Check(
            _("No outcome"),
            _("The person attended, but no outcome has been recorded."),
            referrals.filter(late | Q(appointment_on__lt=today - OUTCOME_WITHIN), status=Status.ATTENDED),
        ),
        "unassigned": Check(
            _("No facility or owner"),
            _("No facility is chosen, or the owner has left the campaign."),
            referrals.filter(Q(facility=None) | ~Exists(working)),
        ),
        "incomplete": Check(
            _("Incomplete"),
            _("An eye is missing or ungradable, and must be photographed again."),
            standing.filter(kind=Kind.RETAKE),
        ),
        "recall-due": Check(
            _("Recall due"),
            _("The next screening is due within 30 days, or is overdue."),
            standing.filter(kind=Kind.RECALL, due_on__lte=today + RECALL_AHEAD),
        ),
        "notice-failed": Check(
            _("Notice failed"), _("A text message or email could not be delivered."), standing.filter(id__in=failed)
        ),
    }
