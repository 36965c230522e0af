"""A user's own account page: their password, second factor, and the tokens that act as them."""

import secrets

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from okulo.accounts import second_factor
from okulo.accounts.sign_in import GUESSES_ALLOWED, PASSWORD_CHANGE
from okulo.accounts.throttle import count_attempt
from okulo.accounts.users import set_password
from okulo.common.errors import RefusedError
from okulo_dashboard.http import SignedInRequest, onward, qr_code
from okulo_dashboard.views.account import CodeForm


def security(request: SignedInRequest) -> HttpResponse:
    user = request.user
    password_form = PasswordChangeForm(user, request.POST if "old_password" in request.POST else None, label_suffix="")
    password_form.fields["old_password"].widget.attrs["autofocus"] = False
    if password_form.is_bound:
        count_attempt(PASSWORD_CHANGE, user.username.casefold(), GUESSES_ALLOWED)
    if password_form.is_valid():
        set_password(user, password_form.cleaned_data["new_password1"])
        update_session_auth_hash(request, user)
        messages.success(request, _("Your password is changed."))
        return redirect(request.get_full_path())
    context: dict[str, object] = {
        "password_form": password_form,
        "required": settings.SECOND_FACTOR_REQUIRED,
        "tokens": user.staff_tokens.all().live().select_related("user", "issued_by").order_by("-created_at"),
    }
    return render(request, "dashboard/security.html", context | _second_factor(request))


def _second_factor(request: SignedInRequest) -> dict[str, object]:
    """Sets a second factor up, where there is none, and gives what the page says about it."""
    user = request.user
    if user.has_second_factor:
        return {"codes_left": user.recovery_codes.count()}
    secret = second_factor.secret_from(request.session.setdefault("totp_seed", secrets.token_hex()))
    form = CodeForm(request.POST if "code" in request.POST else None, label_suffix="")
    if form.is_valid():
        try:
            codes = second_factor.turn_on(user, secret, form.cleaned_data["code"])
        except RefusedError:
            form.add_error("code", _("That is not the present code. Check the phone's clock, and try again."))
        else:
            del request.session["totp_seed"]
            update_session_auth_hash(request, user)
            return {"recovery_codes": codes, "onward": onward(request, "/")}
    return {"form": form, "secret": secret, "qr": qr_code(second_factor.provisioning_uri(user, secret))}
