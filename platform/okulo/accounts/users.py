"""Making accounts. Nobody is given a password: each person sets their own from a one-time link."""

from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action

FIRST_USERNAME = "admin"


@transaction.atomic
def create_user(actor: object, username: str, *, can_create_campaigns: bool = False) -> User:
    user = User(username=username, can_create_campaigns=can_create_campaigns)
    user.set_unusable_password()
    user.save()
    log.record(Action.USER_CREATED, actor, subject=user)
    return user


@transaction.atomic
def set_password(user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    log.record(Action.PASSWORD_SET, user, subject=user)


@transaction.atomic
def reset(actor: object, user: User) -> User:
    """Ends the user's sessions, and forgets their password and second factor."""
    user.set_unusable_password()
    user.sealed_totp = None
    user.save(update_fields=["password", "sealed_totp"])
    user.recovery_codes.all().delete()
    log.record(Action.USER_RESET, actor, subject=user)
    return user


def password_link(user: User) -> str:
    return reverse("set-password", args=[user.pk, default_token_generator.make_token(user)])


def first_administrator_link() -> str | None:
    """Offered at each start while that account has no password."""
    first = User.objects.order_by("id").first() or create_user(log.SYSTEM, FIRST_USERNAME, can_create_campaigns=True)
    return None if first.has_usable_password() else password_link(first)
