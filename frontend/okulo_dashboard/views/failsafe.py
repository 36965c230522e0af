"""The lists of everything that is overdue or stuck."""

from django.http import HttpResponse
from django.shortcuts import render

from okulo.campaigns.access import Ability, require_anywhere
from okulo.care.models import NextStep
from okulo.grading.models import Case
from okulo.reporting.failsafe import checks
from okulo_dashboard.http import SignedInRequest, page_of, quick_count


def lists(request: SignedInRequest) -> HttpResponse:
    require_anywhere(request.user, Ability.follow_up)
    found = checks(request.user)
    tabs = [(name, check.label, quick_count(check.rows)) for name, check in found.items()]
    first_with_work = next((name for name, _label, count in tabs if count != "0"), "unread")
    tab = request.GET["tab"] if request.GET.get("tab") in found else first_with_work
    check = found[tab]
    context = {
        "tabs": tabs,
        "tab": tab,
        "check": check,
        "page": page_of(request, check.rows),
        "of_cases": check.rows.model is Case,
        "some_are_hidden": NextStep.objects.hidden_from(request.user).exists(),
    }
    return render(request, "dashboard/failsafe.html", context)
