from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from okulo.accounts.models import User
from okulo.accounts.sign_in import check_password
from okulo.accounts.users import set_password
from okulo.audit import log
from okulo.audit.models import Action
from okulo.errors import Refusal, RefusedError
from okulo_dashboard.http import SignedInRequest
from okulo_dashboard.navigation import sections_for


class SignInForm(forms.Form):
    username = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}))
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))


def home(request: SignedInRequest) -> HttpResponse:
    sections = sections_for(request.user)
    if not sections:
        raise RefusedError(Refusal.forbidden, "You are not in any campaign. Ask an administrator to add you.")
    return redirect(sections.get("Queue") or sections.get("Campaigns") or sections["Phone app"])


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request.POST or None, label_suffix="")
    if form.is_valid():
        try:
            user = check_password(**form.cleaned_data)
        except RefusedError as error:
            form.add_error(None, str(error))
        else:
            auth.login(request, user)
            log.record(Action.SIGNED_IN, user, subject=user)
            onward = request.GET.get("next", "")
            return redirect(onward if onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None) else "/")
    return render(request, "dashboard/account_form.html", {"form": form, "title": "Sign in", "button": "Sign in"})


@require_POST
def sign_out(request: SignedInRequest) -> HttpResponse:
    log.record(Action.SIGNED_OUT, request.user, subject=request.user)
    auth.logout(request)
    return redirect("sign-in")


@login_not_required
def choose_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(id=user_id).first()
    if user is None or not default_token_generator.check_token(user, token):
        raise RefusedError(Refusal.invalid, "This link was used already or has expired. Ask for a new one.")
    form = SetPasswordForm(user, request.POST or None, label_suffix="")
    if form.is_valid():
        set_password(user, form.cleaned_data["new_password1"])
        messages.success(request, f"The password is set. Sign in as {user}.")
        return redirect("sign-in")
    context = {"form": form, "title": f"Choose a password for {user}", "button": "Set password"}
    return render(request, "dashboard/account_form.html", context)
