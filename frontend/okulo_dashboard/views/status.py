from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from okulo.campaigns.access import Ability, require_anywhere
from okulo.referrals.gateways import channels
from okulo.reporting.health import measure_health
from okulo.screening import pulse
from okulo_dashboard.http import SignedInRequest


def status(request: SignedInRequest) -> HttpResponse:
    require_anywhere(request.user, Ability.administer)
    health = measure_health()
    context = {
        "health": health,
        "problems": health.problems,
        "worker_seen": health.pulses.get(pulse.WORKER),
        "chores_seen": health.pulses.get(pulse.HOUSEKEEPING),
        "unanalysed": health.backlog["live"] + health.backlog["bulk"],
        "channels": ", ".join(str(each.label) for each in channels()) or _("No gateway is set up, so none is sent."),
    }
    return render(request, "dashboard/status.html", context)
