"""Everyone's next step, as lists."""

from django.db.models import Q
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.care.models import HAS_AN_UNTOLD_RESULT, IS_REFERRAL, NEEDS_A_DOCTOR, NextStep, NextStepQuerySet
from okulo.care.telling import NEAR
from okulo.clinical.progress import Status
from okulo.clinical.steps import Kind
from okulo_dashboard.http import SignedInRequest, page_of, quick_count
from okulo_dashboard.list_copies import copy_of, wants_copy
from okulo_dashboard.list_filter import FilterForm
from okulo_dashboard.step_lists import step_rows, step_sheet
from okulo_dashboard.views.letters import write_to_list

TABS = {
    "referrals": (_("Referrals"), IS_REFERRAL),
    "urgent": (_("Urgent"), Q(kind=Kind.URGENT)),
    "set-aside": (_("Set aside"), Q(status=Status.SET_ASIDE)),
    "doctor": (_("For a doctor"), NEEDS_A_DOCTOR),
    "hospital": (_("Under hospital care"), Q(kind=Kind.HOSPITAL_CARE)),
    "awaiting": (_("Awaiting a grade"), Q(kind=Kind.AWAITING_GRADE)),
    "results": (_("Results to send"), HAS_AN_UNTOLD_RESULT),
    "retakes": (_("Retakes"), Q(kind=Kind.RETAKE)),
    "recalls": (_("Recalls"), Q(kind=Kind.RECALL)),
    "invited": (_("First screening"), Q(kind=Kind.INVITE)),
    "left": (_("Left the programme"), Q(kind=Kind.NONE)),
}
HOSPITAL_TABS = {
    "referrals": TABS["referrals"],
    "urgent": TABS["urgent"],
    "to-book": (_("To book"), Q(status=Status.MISSED) | IS_REFERRAL & Q(status__in=(Status.OPEN, Status.SENT))),
    "booked": (_("Appointments"), Q(status=Status.BOOKED)),
    "report-due": (_("Report due"), Q(status=Status.ATTENDED)),
    # Someone under its care who has been photographed again awaits a grade, and is still its patient.
    "hospital": (_("Under hospital care"), Q(kind__in=(Kind.HOSPITAL_CARE, Kind.AWAITING_GRADE))),
    "discharged": (_("Discharged"), Q(kind=Kind.RECALL)),
}


def listing(request: SignedInRequest) -> HttpResponseBase:
    user = request.user
    follows_up = campaigns_for(user, Ability.follow_up).exists()
    if not follows_up:
        require_anywhere(user, Ability.receive_referrals)
    tabs = TABS if follows_up else HOSPITAL_TABS
    tab = request.GET["tab"] if request.GET.get("tab") in tabs else "referrals"
    form = FilterForm(request)
    steps = NextStep.objects.visible_to(user).filter(form.narrowed.of_steps()).for_lists()
    lists = {name: _in_order(name, steps.filter(condition)) for name, (_label, condition) in tabs.items()}
    label, _condition = tabs[tab]
    listed = lists[tab]
    if "write" in request.GET:
        return write_to_list(request, listed, label)
    if wants_copy(request):
        return copy_of(request, step_sheet(user, tab, label, listed), form)
    page = page_of(request, listed.values_list("pk", flat=True))
    context = {
        "form": form,
        "follows_up": follows_up,
        "may_write": follows_up,
        "page": page,
        "rows": step_rows(user, page.rows, tab),
        "tab": tab,
        "tabs": [(name, label, quick_count(lists[name])) for name, (label, _condition) in tabs.items()],
        "some_are_hidden": NextStep.objects.hidden_from(user).exists(),
    }
    return render(request, "dashboard/follow_ups.html", context)


def _in_order(tab: str, steps: NextStepQuerySet) -> NextStepQuerySet:
    """Most lists go by due date. Results go oldest first, for as long as a letter would still give them."""
    if tab == "results":
        return steps.filter(since__gte=timezone.now() - NEAR).order_by("since", "person_id")
    return steps.order_by("appointment_on", "person_id") if tab == "booked" else steps
