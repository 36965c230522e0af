"""Everything that is overdue or stuck. Each list is a query of the present state, so nothing can drop off it unseen."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import ROLES, Ability, campaign_ids
from okulo.campaigns.models import Membership
from okulo.care.models import NEEDS_A_DOCTOR, NextStep, NextStepQuerySet, Notice
from okulo.clinical.progress import Status
from okulo.clinical.screening_order import RECALL_AHEAD
from okulo.clinical.steps import Kind
from okulo.emr.models import Receiver, Transmission
from okulo.grading.models import Case
from okulo.recall.filters import UNFILTERED, ListFilter

BOOK_WITHIN = timedelta(days=14)
BOOK_URGENT_WITHIN = timedelta(days=2)
OUTCOME_WITHIN = timedelta(days=30)


@dataclass(frozen=True)
class Check:
    """One list, and what being on it means."""

    label: Promise | str
    meaning: Promise | str
    rows: QuerySet[Any]


def checks(user: User, narrowed: ListFilter = UNFILTERED) -> dict[str, Check]:
    """Gives every list, by name, for the campaigns whose people a user follows up."""
    steps = NextStep.objects.visible_to(user).filter(narrowed.of_steps()).for_lists()
    return _of_cases(user, narrowed) | _of_referrals(steps.referrals()) | _of_any_step(steps) | _of_results(user, steps)


def _of_results(user: User, steps: NextStepQuerySet) -> dict[str, Check]:
    """Gives no list to a programme that sends its results nowhere."""
    if not Receiver.objects.filter(campaign__in=campaign_ids(user, Ability.follow_up)).exists():
        return {}
    check = Check(
        _("Not in the medical record"),
        _("A result, or a change to one, has not been taken. Check their record number, or tell an administrator."),
        steps.filter(person__in=Transmission.objects.stuck().values("report__person")),
    )
    return {"not-filed": check}


def _of_cases(user: User, narrowed: ListFilter) -> dict[str, Check]:
    campaigns = campaign_ids(user, Ability.follow_up)
    cases = Case.objects.filter(narrowed.of_cases(), campaign__in=campaigns)
    cases = cases.select_related("visit", "campaign").order_by("sort_key", "pk")
    return {
        "unread": Check(_("Not read"), _("No final grade after 21 days, or after one day if urgent."), cases.overdue()),
        "no-reader": Check(
            _("No reader left"),
            _("Nobody in the campaign can finish this case. Add an ophthalmologist."),
            cases.without_reader(),
        ),
        "unfinished": Check(
            _("Not finished"),
            _("The phone never finished this visit. Photographs may still be waiting on it."),
            cases.unfinished(),
        ),
    }


def _of_referrals(referrals: NextStepQuerySet) -> dict[str, Check]:
    now = timezone.now()
    today = timezone.localdate()
    is_slow = Q(since__lt=now - BOOK_WITHIN) | Q(kind=Kind.URGENT, since__lt=now - BOOK_URGENT_WITHIN)
    is_late = Q(due_on__lt=today)
    is_badly_booked = Q(status=Status.BOOKED) & ~Q(appointment_on__range=(today, F("due_on")))
    owner_works_here = Membership.objects.filter(
        campaign=OuterRef("campaign"), user=OuterRef("owner"), user__is_active=True, role__in=ROLES[Ability.follow_up]
    )
    return {
        "not-booked": Check(
            _("Not booked"),
            _("No appointment after 14 days, or after two if urgent, or since a move to another facility."),
            referrals.filter(is_slow | is_late | Q(lost_booking=True), status__in=(Status.OPEN, Status.SENT)),
        ),
        "not-attended": Check(
            _("Not attended"),
            _("The appointment was missed, has passed, or is later than the due date."),
            referrals.filter(Q(status=Status.MISSED) | is_badly_booked),
        ),
        "no-outcome": Check(
            _("No outcome"),
            _("The person attended, but no outcome has been recorded."),
            referrals.filter(is_late | Q(appointment_on__lt=today - OUTCOME_WITHIN), status=Status.ATTENDED),
        ),
        "unassigned": Check(
            _("No facility or owner"),
            _("No facility is chosen, or the owner has left the campaign."),
            referrals.filter(Q(facility=None) | ~Exists(owner_works_here)),
        ),
    }


def _of_any_step(steps: NextStepQuerySet) -> dict[str, Check]:
    today = timezone.localdate()
    pursued = steps.exclude(status=Status.SET_ASIDE)
    return {
        "not-told": Check(
            _("Not told"),
            _("A patient or a hospital must hear something, and no message has reached them."),
            steps.filter(person__in=Notice.objects.undelivered().values("person")),
        ),
        "doctor": Check(
            _("For a doctor"),
            _("An ophthalmologist must review the record, confirm a move, or sign off setting the person aside."),
            steps.filter(NEEDS_A_DOCTOR),
        ),
        "try-again": Check(
            _("Try again"),
            _("They were set aside 90 days ago. Try to reach them again."),
            steps.filter(status=Status.SET_ASIDE, try_again_on__lte=today),
        ),
        "incomplete": Check(
            _("Incomplete"),
            _("An eye is missing or ungradable, and must be photographed again."),
            pursued.filter(kind=Kind.RETAKE),
        ),
        "recall-due": Check(
            _("Recall due"),
            _("The next screening is due within 30 days, or is overdue."),
            pursued.filter(kind=Kind.RECALL, due_on__lte=today + RECALL_AHEAD),
        ),
        "no-news": Check(
            _("No news from the hospital"),
            _("The hospital's next review was due, and no report of it has been recorded."),
            pursued.filter(kind=Kind.HOSPITAL_CARE, due_on__lt=today),
        ),
    }
