"""A campaign's Protocol tab: its present rules, a form for the next version, and the history of versions."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from okulo.campaigns.access import Ability
from okulo.campaigns.protocol_changes import UnsafeProtocolError, differences, history_of, save_protocol
from okulo.campaigns.protocols import present_protocol
from okulo.clinical.protocols import LONGEST_INTERVAL_DAYS, PRESETS, Protocol, kinds_allowed
from okulo.clinical.reasons import Reason
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind, Rule
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, campaign_for


@dataclass(frozen=True)
class RuleFields:
    """One row of the form."""

    reason: Reason
    kind: forms.BoundField
    days: forms.BoundField


class RulesForm(stale.VersionedForm, forms.Form):
    """Takes a step and a number of days for each of a protocol's reasons. `save_protocol` says which are safe."""

    def __init__(self, start: Protocol, present_version: int, data: Any = None) -> None:  # noqa: ANN401
        super().__init__(data, initial={"present_version": present_version})
        self.reasons = _reasons_of(start)
        for reason in self.reasons:
            kind = forms.ChoiceField(choices=Kind.choices)
            kind.widget.choices = [(each.value, each.label) for each in kinds_allowed(reason)]
            kind.widget.attrs["aria-label"] = f"{reason.label}: {_('Step')}"
            days = forms.IntegerField()
            days.widget.attrs |= {"aria-label": f"{reason.label}: {_('Days')}", "min": 1, "max": LONGEST_INTERVAL_DAYS}
            self.fields |= {f"{reason.name}-kind": kind, f"{reason.name}-days": days}
            rule = start.rules[reason]
            self.initial = {**self.initial, f"{reason.name}-kind": rule.kind.value, f"{reason.name}-days": rule.days}

    def rows(self) -> list[RuleFields]:
        return [RuleFields(each, self[f"{each.name}-kind"], self[f"{each.name}-days"]) for each in self.reasons]

    def rules(self) -> dict[Reason, Rule]:
        given = self.cleaned_data
        return {each: Rule(Kind(given[f"{each.name}-kind"]), given[f"{each.name}-days"]) for each in self.reasons}


def _reasons_of(protocol: Protocol) -> list[Reason]:
    """Lists the scheme's own reasons, and then those of every scheme, each from the gravest."""
    own = protocol.scheme.reasons
    general = [reason for reason in REASONS.values() if reason in protocol.rules and reason not in own]
    return [*own, *general]


def protocol(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows the present version of the protocol, and each earlier one."""
    campaign = campaign_for(request, campaign_id, Ability.set_protocol)
    history = history_of(campaign)
    present = history[0].protocol
    context = {
        "campaign": campaign,
        "present": present,
        "rules": [(reason, present.rules[reason]) for reason in _reasons_of(present)],
        "presets": [preset for _scheme, preset in PRESETS.values()],
        "history": history,
    }
    return render(request, "dashboard/protocol.html", context)


def edit_protocol(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Makes the next version, starting from the present one, or from the preset that the address names."""
    copied = request.GET.get("preset")
    if copied is not None and copied not in PRESETS:
        raise Http404
    with stale.held(request, campaign_for(request, campaign_id, Ability.set_protocol)) as campaign:
        present = present_protocol(campaign)
        start = Protocol.from_preset(copied) if copied else present
        form = RulesForm(start, present.version, request.POST or None)
        if form.is_valid():
            preset = copied or campaign.protocol_versions.get(number=present.version).preset
            try:
                saved = save_protocol(request.user, campaign, preset, form.rules())
            except UnsafeProtocolError as error:
                form.add_error(None, str(error))
            else:
                if saved:
                    messages.success(request, _("Version %(number)s applies from now on.") % {"number": saved.number})
                else:
                    messages.info(request, _("No rule was changed, so there is no new version."))
                return redirect("protocol", campaign.id)
    context = {"campaign": campaign, "form": form, "start": start, "differences": differences(present, start)}
    return render(request, "dashboard/protocol_form.html", context, status=form.status)
