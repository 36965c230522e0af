"""Making accounts. Nobody is given a password: each person sets their own from a one-time link."""

from uuid import UUID

from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse

from okulo.accounts.models import User
from okulo.accounts.sign_in import PASSWORD_CHANGE, SECOND_FACTOR, SIGN_IN
from okulo.accounts.throttle import forget_attempts
from okulo.audit import log
from okulo.audit.models import Action

FIRST_USERNAME = "admin"


@transaction.atomic
def create_user(
    actor: object, username: str, campaign_id: UUID | None = None, *, can_create_campaigns: bool = False
) -> User:
    """Makes an account that nobody can sign in to until its password is set."""
    user = User(username=username, can_create_campaigns=can_create_campaigns)
    user.set_unusable_password()
    user.save()
    log.record(Action.USER_CREATED, actor, campaign_id, user)
    return user


@transaction.atomic
def set_password(user: User, password: str) -> None:
    """Sets a password, and lifts any lock-out that wrong guesses at the old one caused."""
    user.set_password(password)
    user.save(update_fields=["password"])
    forget_attempts(SIGN_IN, user.username.casefold())
    log.record(Action.PASSWORD_SET, user, subject=user)


@transaction.atomic
def reset(actor: object, user: User, campaign_id: UUID | None = None) -> User:
    """Ends every way in that the user had, in case it is in the wrong hands, and lifts any lock-out."""
    user.set_unusable_password()
    user.sealed_totp = None
    user.save(update_fields=["password", "sealed_totp"])
    user.recovery_codes.all().delete()
    for membership in user.memberships.all():
        membership.enrolment_codes.all().delete()
    user.devices.all().revoke()
    user.staff_tokens.all().revoke()
    for purpose in (SIGN_IN, SECOND_FACTOR, PASSWORD_CHANGE):
        forget_attempts(purpose, user.username.casefold())
    log.record(Action.USER_RESET, actor, campaign_id, user)
    return user


def password_link(user: User) -> str:
    """Gives the address at which a user can set their password, once."""
    return reverse("set-password", args=[user.pk, default_token_generator.make_token(user)])


def first_administrator_link() -> str | None:
    """Gives the link for the first account's password, which is offered at each start until one is set."""
    first = User.objects.order_by("id").first() or create_user(log.SYSTEM, FIRST_USERNAME, can_create_campaigns=True)
    return None if first.has_usable_password() else password_link(first)
