"""Asks for the password again before a page that would give a passer-by more than the session itself does."""

import time
from collections.abc import Callable
from functools import wraps

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.accounts.sign_in import check_password
from okulo.campaigns.access import require_running_the_server
from okulo_dashboard.http import SignedInRequest, saved

GOOD_FOR_SECONDS = 15 * 60
type View = Callable[[SignedInRequest], HttpResponse]


class OwnPasswordForm(forms.Form):
    own_password = forms.CharField(
        label=gettext_lazy("Password"),
        strip=False,
        widget=forms.PasswordInput({"autofocus": True, "autocomplete": "current-password"}),
    )


def note_password_given(request: HttpRequest) -> None:
    request.session["password_at"] = time.time()


def for_keyholders(view: View) -> View:
    """Keeps a page for those who run the server, and have lately typed their password."""

    @wraps(view)
    def guarded(request: SignedInRequest) -> HttpResponse:
        require_running_the_server(request.user)
        if abs(time.time() - request.session.get("password_at", 0)) < GOOD_FOR_SECONDS:
            return view(request)
        form = OwnPasswordForm(request.POST if "own_password" in request.POST else None, label_suffix="")
        if saved(form, lambda: check_password(request.user.username, form.cleaned_data["own_password"])):
            note_password_given(request)
            return redirect(request.path)
        context = {"form": form, "title": _("Type your password again"), "hint": request.user, "button": _("Continue")}
        return render(request, "dashboard/account_form.html", context)

    return guarded
