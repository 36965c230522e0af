"""The recovery sheet, and the page on which the keys are protected and replaced."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.password_validation import CommonPasswordValidator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.audit.models import Action, Event
from okulo.backups import key_replacement, protection, recovery
from okulo.backups.models import Plan
from okulo.backups.places import Bucket
from okulo.common.errors import RefusedError
from okulo.vault import keys, recovery_key
from okulo.vault.key_folder import SHORTEST_PASSPHRASE, Way, was_opened_by_recovery_key
from okulo_dashboard.http import SignedInRequest, saved
from okulo_dashboard.reconfirming import for_keyholders
from okulo_dashboard.setting_up import next_step, steps_at

WAYS = {
    Way.KEY_STORE: gettext_lazy("This computer's key store. Okulo starts by itself once you have signed in to it."),
    Way.PASSPHRASE: gettext_lazy("A passphrase, which someone types each time that Okulo starts."),
}


class SheetForm(forms.Form):
    key = forms.CharField(
        label=gettext_lazy("Recovery key"),
        max_length=80,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "spellcheck": "false", "dir": "ltr"}),
    )


def _passphrase_field(label: object, hint: object = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "off"})
    return forms.CharField(label=str(label), help_text=str(hint), required=False, strip=False, widget=widget)


class ProtectionForm(forms.Form):
    def __init__(self, ways: list[Way], *arguments: Any, **options: Any) -> None:  # noqa: ANN401 - Django's own
        super().__init__(*arguments, **options)
        self.fields["way"] = forms.ChoiceField(
            label=_("Lock the keys with"),
            choices=[(way.value, WAYS[way]) for way in ways],
            initial=next(iter(ways), None),
            widget=forms.RadioSelect,
        )
        hint = _("At least %(count)s characters. Four or five unrelated words are best.")
        self.fields["passphrase"] = _passphrase_field(_("Passphrase"), hint % {"count": SHORTEST_PASSPHRASE})
        self.fields["again"] = _passphrase_field(_("Passphrase again"))

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        passphrase = given.get("passphrase", "")
        if given.get("way") != Way.PASSPHRASE:
            if passphrase:
                self.add_error("way", _("You typed a passphrase. Choose it here, or leave it empty."))
        elif len(passphrase) < SHORTEST_PASSPHRASE:
            self.add_error("passphrase", _("That is too short."))
        elif passphrase != given.get("again"):
            self.add_error("again", _("The two passphrases differ."))
        else:
            CommonPasswordValidator().validate(passphrase)
        return given


@for_keyholders
def recovery_sheet(request: SignedInRequest) -> HttpResponse:
    """Shows the sheet to print, and begins or abandons a new one."""
    if request.method == "POST":
        if "new" in request.POST:
            recovery.begin_new_sheet(request.user)
        elif "abandon" in request.POST:
            recovery.abandon_new_sheet(request.user)
        return redirect("recovery-sheet")
    key = recovery.key_to_print(request.user)
    plan = Plan.objects.first()
    place = plan.place if plan else None
    context = {
        "key": recovery_key.printed(key),
        "number": recovery_key.sheet_number(key),
        "is_waiting": bool(recovery.waiting_key()),
        "kept": recovery.kept_sheet(),
        "clinics": request.user.memberships.values_list("campaign__name", flat=True).distinct(),
        "place": place,
        "bucket": place if isinstance(place, Bucket) else None,
        "today": timezone.localdate(),
        "steps": steps_at(request, "recovery-sheet"),
    }
    return render(request, "dashboard/recovery_sheet.html", context)


@for_keyholders
def confirm_sheet(request: SignedInRequest) -> HttpResponse:
    """Has the key typed back from paper. From then on it is safe to lock the keys, so a key store is used at once."""
    form = SheetForm(request.POST or None, label_suffix="")
    if saved(form, lambda: recovery.confirm_sheet(request.user, form.cleaned_data["key"])):
        messages.success(request, _("The sheet is right. Keep it locked away, apart from this computer."))
        if not keys.folder().is_locked and Way.KEY_STORE in protection.ways_on_offer():
            _use_key_store(request)
        return redirect(next_step(request))
    context = {
        "form": form,
        "title": _("Check the recovery sheet"),
        "hint": _("Type the key from the paper, to be sure that it can be read."),
        "button": _("Continue"),
        "back": "recovery-sheet",
        "steps": steps_at(request, "recovery-sheet"),
    }
    return render(request, "dashboard/set_up.html", context)


def _use_key_store(request: SignedInRequest) -> None:
    try:
        protection.protect_keys(request.user, Way.KEY_STORE)
    except RefusedError as error:
        messages.error(request, _(str(error)))
    else:
        messages.success(request, _("The keys are now locked by this computer's key store."))


@for_keyholders
def keys_page(request: SignedInRequest) -> HttpResponse:
    if "replace" in request.POST:
        key_replacement.ask_for_new_keys(request.user)
        return redirect("keys")
    ways = protection.ways_on_offer()
    form = ProtectionForm(ways, request.POST or None, label_suffix="")

    def protect() -> None:
        protection.protect_keys(request.user, Way(form.cleaned_data["way"]), form.cleaned_data["passphrase"])

    if saved(form, protect):
        messages.success(request, _("The keys are locked."))
        return redirect(next_step(request))
    context = {
        "form": form if ways else None,
        "protection": keys.folder().protection(),
        "was_recovered": was_opened_by_recovery_key(),
        "sheet": recovery.kept_sheet(),
        "is_server": bool(settings.REDIS_URL),
        "is_replacing": key_replacement.is_unfinished(),
        "replaced": Event.objects.filter(action=Action.SEARCH_KEY_ROTATED).order_by("number").last(),
        "steps": steps_at(request, "keys"),
    }
    return render(request, "dashboard/keys.html", context)
