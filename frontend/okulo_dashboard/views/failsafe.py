from django.http import HttpResponse
from django.shortcuts import render

from okulo.campaigns.access import Ability, require_anywhere
from okulo.reporting.failsafe import checks
from okulo.screening.models import Visit
from okulo_dashboard.http import SignedInRequest, page_of, quick_count


def lists(request: SignedInRequest) -> HttpResponse:
    found = checks([campaign.id for campaign in require_anywhere(request.user, Ability.follow_up)])
    tabs = [(name, check.label, quick_count(check.rows)) for name, check in found.items()]
    first_with_work = next((name for name, _label, count in tabs if count != "0"), "unread")
    tab = request.GET["tab"] if request.GET.get("tab") in found else first_with_work
    check = found[tab]
    context = {
        "tabs": tabs,
        "tab": tab,
        "check": check,
        "page": page_of(request, check.rows),
        "of_visits": check.rows.model is Visit,
    }
    return render(request, "dashboard/failsafe.html", context)
