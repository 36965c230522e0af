"""Signing in and out, and setting a password from a link."""

import time

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.accounts.models import User
from okulo.accounts.second_factor import check_code
from okulo.accounts.sign_in import check_password
from okulo.accounts.users import set_password
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import first_run
from okulo.common.errors import Refusal, RefusedError
from okulo_dashboard.http import SignedInRequest, onward
from okulo_dashboard.navigation import home_of
from okulo_dashboard.reconfirming import note_password_given
from okulo_dashboard.setting_up import IS_FIRST_RUN

SECONDS_TO_ENTER_CODE = 300


class SignInForm(forms.Form):
    username = forms.CharField(
        label=gettext_lazy("Username"), widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    password = forms.CharField(
        label=gettext_lazy("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


class CodeForm(forms.Form):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=40,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "one-time-code"}),
    )


class FirstAccountForm(SetPasswordForm):  # type: ignore[type-arg]
    username = forms.CharField(
        label=gettext_lazy("Username"),
        max_length=150,
        required=False,
        validators=[UnicodeUsernameValidator()],
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}),
    )
    field_order = ("username",)

    def clean_username(self) -> str:
        # The password is compared with it.
        self.user.username = self.cleaned_data["username"] or self.user.username
        return str(self.user.username)


def home(request: SignedInRequest) -> HttpResponse:
    """Sends a user to the section that suits their roles."""
    if first_run.awaits_setting_up(request.user):
        return redirect("set-up")
    request.session.pop(IS_FIRST_RUN, None)
    section = home_of(request.user)
    if section is None:
        raise RefusedError(Refusal.forbidden, _("You are not in any campaign. Ask an administrator to add you."))
    return redirect(section.name)


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    """Checks a password, and then admits the user or asks for their second factor."""
    form = SignInForm(request.POST or None, label_suffix="")
    if form.is_valid():
        try:
            user = check_password(**form.cleaned_data)
        except RefusedError as error:
            form.add_error(None, _(str(error)))
        else:
            if not user.has_second_factor:
                return _admit(request, user)
            request.session.cycle_key()
            request.session["pending"] = [user.id, user.get_session_auth_hash(), time.time()]
            return redirect(reverse("sign-in-code", query=request.GET))
    context = {"form": form, "title": _("Sign in"), "button": _("Sign in")}
    if first_run.is_unclaimed():
        context["hint"] = _("Okulo is not set up yet. Open the link that it printed when it started.")
    return render(request, "dashboard/account_form.html", context)


@login_not_required
def enter_code(request: HttpRequest) -> HttpResponse:
    """Checks the second factor of a user who has just given their password."""
    user_id, password_hash, asked_at = request.session.get("pending", (None, "", 0))
    user = User.objects.filter(id=user_id, is_active=True).first()
    too_late = abs(time.time() - asked_at) > SECONDS_TO_ENTER_CODE
    if user is None or user.get_session_auth_hash() != password_hash or too_late:
        return redirect("sign-in")
    form = CodeForm(request.POST or None, label_suffix="")
    if form.is_valid():
        try:
            check_code(user, form.cleaned_data["code"])
        except RefusedError as error:
            form.add_error(None, _(str(error)))
        else:
            del request.session["pending"]
            return _admit(request, user)
    context = {
        "form": form,
        "title": _("Second factor"),
        "button": _("Continue"),
        "hint": _(Refusal.second_factor.value[1]),
    }
    return render(request, "dashboard/account_form.html", context)


def _admit(request: HttpRequest, user: User) -> HttpResponse:
    auth.login(request, user)
    request.session["active_at"] = time.time()
    note_password_given(request)
    log.record(Action.SIGNED_IN, user, subject=user)
    return redirect(onward(request, "/"))


@require_POST
def sign_out(request: SignedInRequest) -> HttpResponse:
    log.record(Action.SIGNED_OUT, request.user, subject=request.user)
    auth.logout(request)
    return redirect("sign-in")


def session(_request: SignedInRequest) -> HttpResponse:
    """Lets a page ask with GET whether it should still be showing, and say with POST that someone is using it."""
    return HttpResponse(status=204)


@login_not_required
def choose_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Lets whoever holds a one-time link set that account's password."""
    user = User.objects.filter(id=user_id).first()
    if user is None or not default_token_generator.check_token(user, token):
        raise RefusedError(Refusal.invalid, _("This link was used already or has expired. Ask for a new one."))
    if user.can_create_campaigns and first_run.is_unclaimed():
        return _make_first_account(request, user)
    form = SetPasswordForm(user, request.POST or None, label_suffix="")
    if form.is_valid():
        set_password(user, form.cleaned_data["new_password1"])
        messages.success(request, _("The password is set. Sign in as %(user)s.") % {"user": user})
        return redirect("sign-in")
    context = {"form": form, "title": _("Choose a password"), "hint": user.username, "button": _("Set password")}
    return render(request, "dashboard/account_form.html", context)


def _make_first_account(request: HttpRequest, user: User) -> HttpResponse:
    """Begins the first run. Only the link that was printed on the server leads here, so no stranger can be first."""
    form = FirstAccountForm(user, request.POST or None, initial={"username": user.username}, label_suffix="")
    if form.is_valid():
        first_run.claim_first_account(user, form.cleaned_data["username"], form.cleaned_data["new_password1"])
        return _admit(request, user)
    context = {
        "form": form,
        "title": _("Welcome to Okulo"),
        "hint": _("Make your own account first. Setting up the clinic then takes about five minutes."),
        "button": _("Set password"),
    }
    return render(request, "dashboard/account_form.html", context)
