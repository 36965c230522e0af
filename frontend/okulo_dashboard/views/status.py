"""Shows administrators the server's health, and lets them confirm its clock."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.analysis import heartbeat
from okulo.backups.models import Plan
from okulo.campaigns import server_clock, time_zone
from okulo.campaigns.access import Ability, require_anywhere, runs_the_server
from okulo.care.gateways import channels
from okulo.common.errors import RefusedError
from okulo.pictures.damage import damaged_captures
from okulo.reporting.health import measure_health
from okulo_dashboard.http import DateInput, SignedInRequest, page_of


class TodayForm(forms.Form):
    """Asks for the date, because a button alone would be pressed without a look at the clock."""

    today = forms.DateField(label=gettext_lazy("Today's date"), widget=DateInput())


def status(request: SignedInRequest) -> HttpResponse:
    campaigns = require_anywhere(request.user, Ability.administer)
    form = TodayForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        try:
            server_clock.confirm(request.user, form.cleaned_data["today"])
        except RefusedError as error:
            form.add_error("today", str(error))
        else:
            messages.success(request, _("The date is confirmed."))
            return redirect("status")
    health = measure_health()
    damaged = damaged_captures().filter(visit__campaign__in=campaigns).select_related("visit__campaign")
    in_use = {str(channel.label) for each in campaigns for channel in channels(each.id)}
    context = {
        "health": health,
        "problems": health.problems,
        "worker_seen": health.heartbeats.get(heartbeat.WORKER),
        "chores_seen": health.heartbeats.get(heartbeat.HOUSEKEEPING),
        "unanalysed": health.backlog["live"] + health.backlog["bulk"],
        "channels": ", ".join(sorted(in_use)) or _("No gateway is set up, so none is sent."),
        "now": timezone.now(),
        "runs_the_server": runs_the_server(request.user),
        "zone_is_fixed": time_zone.is_set_by_operator(),
        "has_backup_plan": Plan.objects.exists(),
        "form": form,
        "page": page_of(request, damaged),
    }
    return render(request, "dashboard/status.html", context)
