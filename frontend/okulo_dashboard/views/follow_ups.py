"""Everyone's next step, as lists."""

from django.http import HttpResponseBase
from django.shortcuts import render

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.care.models import NextStep
from okulo.recall.step_lists import HOSPITAL_LISTS, LISTS, in_order
from okulo_dashboard.http import SignedInRequest, page_of, quick_count
from okulo_dashboard.list_copies import copy_of, wants_copy
from okulo_dashboard.list_filter import FilterForm
from okulo_dashboard.step_lists import step_rows, step_sheet
from okulo_dashboard.views.letters import write_to_list


def listing(request: SignedInRequest) -> HttpResponseBase:
    user = request.user
    follows_up = campaigns_for(user, Ability.follow_up).exists()
    if not follows_up:
        require_anywhere(user, Ability.receive_referrals)
    tabs = LISTS if follows_up else HOSPITAL_LISTS
    tab = request.GET["tab"] if request.GET.get("tab") in tabs else "referrals"
    form = FilterForm(request)
    steps = NextStep.objects.visible_to(user).filter(form.narrowed.of_steps()).for_lists()
    lists = {name: in_order(name, steps.filter(condition)) for name, (_label, condition) in tabs.items()}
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
