"""Leads whoever runs the server from one step of setting up to the next that is still undone."""

from django.contrib import messages
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.backups import protection, recovery
from okulo.backups.models import Plan
from okulo.campaigns.access import Ability, abilities_of, campaigns_for
from okulo.vault import keys
from okulo_dashboard.http import SignedInRequest
from okulo_dashboard.navigation import Link

STEPS = {
    "set-up": gettext_lazy("Clinic"),
    "recovery-sheet": gettext_lazy("Recovery sheet"),
    "keys": gettext_lazy("Encryption keys"),
    "backups": gettext_lazy("Backups"),
}
IS_FIRST_RUN = "first_run"


def begin_steps(request: SignedInRequest) -> None:
    request.session[IS_FIRST_RUN] = True


def steps_at(request: SignedInRequest, current: str) -> list[Link]:
    """Gives the steps to show above a page during the first run, and none afterwards."""
    steps = STEPS if request.session.get(IS_FIRST_RUN) else {}
    return [Link(label, reverse(name), name == current) for name, label in steps.items()]


def next_step(request: SignedInRequest, otherwise: str = "status") -> str:
    """Gives the address of the first step that is undone. When none is, a first run ends where the work begins."""
    if not recovery.kept_sheet():
        return reverse("recovery-sheet")
    if not keys.folder().protection() and protection.ways_on_offer():
        return reverse("keys")
    if not Plan.objects.exists():
        return reverse("backups")
    campaign = campaigns_for(request.user, Ability.administer).first()
    if not request.session.pop(IS_FIRST_RUN, False) or campaign is None:
        return reverse(otherwise)
    if Ability.capture in abilities_of(request.user):
        messages.success(request, _("Your clinic is ready. Import photographs here, or enrol a phone under Team."))
        return reverse("imports", args=[campaign.id])
    messages.success(request, _("Your clinic is ready. Now add the people who photograph and grade."))
    return reverse("team", args=[campaign.id])
