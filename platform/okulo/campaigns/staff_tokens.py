"""Tokens with which a program acts as a member of staff. One never allows more than its member's present roles."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.accounts.refusals import record_refusal
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import ROLES, Ability, abilities_of, require
from okulo.campaigns.bearer_tokens import hash_token, make_token, note_seen
from okulo.campaigns.models import Campaign, Scope, StaffToken
from okulo.common.errors import Refusal, RefusedError

# A scope is open to whoever has any of its abilities.
ABILITIES = {
    Scope.READ_PEOPLE: {Ability.follow_up},
    Scope.REGISTER: {Ability.follow_up},
    Scope.PLAN: {Ability.follow_up},
    Scope.REFERRALS: {Ability.follow_up, Ability.receive_referrals},
    Scope.GRADE: {Ability.grade},
    Scope.REPORTS: {Ability.coordinate},
    Scope.ADMINISTER: {Ability.administer},
    Scope.AUDIT: {Ability.administer},
    Scope.READ_FHIR: {Ability.follow_up},
    Scope.WRITE_FHIR: {Ability.follow_up},
}
ROLES_WITH_SCOPES = {role for abilities in ABILITIES.values() for ability in abilities for role in ROLES[ability]}


def scopes_open_to(user: User, campaign_id: UUID) -> set[str]:
    """Gives the scopes that a user's present roles in a campaign allow."""
    held = abilities_of(user, campaign_id) if user.is_active else set()
    return {scope for scope, abilities in ABILITIES.items() if abilities & held}


@transaction.atomic
def issue_token(
    administrator: User, campaign: Campaign, member: User, name: str, scopes: Collection[str]
) -> tuple[StaffToken, str]:
    """Makes a token for a member, and returns it with its secret, which can't be had again."""
    require(administrator, Ability.administer, campaign.id)
    if not scopes:
        raise RefusedError(Refusal.invalid, _("Choose at least one thing that the token may do."))
    if not scopes_open_to(member, campaign.id).issuperset(scopes):
        message = _("A token can't do more than the roles of %(user)s allow.") % {"user": member}
        raise RefusedError(Refusal.invalid, message)
    if campaign.staff_tokens.filter(user=member, name__iexact=name, revoked_at=None).exists():
        message = _("%(user)s has a token of that name already. Revoke it, or choose another name.") % {"user": member}
        raise RefusedError(Refusal.invalid, message)
    secret = make_token("okulo_staff")
    token = campaign.staff_tokens.create(
        user=member,
        name=name,
        scopes=[scope for scope in Scope.values if scope in scopes],
        token_hash=hash_token(secret),
        issued_by=administrator,
    )
    log.record(Action.TOKEN_ISSUED, administrator, campaign.id, token.id, f"{member}: {', '.join(token.scopes)}")
    return token, secret


def authenticate(secret: str) -> StaffToken:
    """Finds the live token that a secret belongs to."""
    token = StaffToken.objects.select_related("user", "campaign").filter(token_hash=hash_token(secret)).first()
    if token and not token.revoked_at:
        note_seen(token)
        return token
    if token:
        record_refusal(Action.ACCESS_REFUSED, token.user, token.campaign_id, token.id, "ended token")
    raise RefusedError(Refusal.unauthorised, _("This needs a staff token that has not been revoked."))


def require_scope(token: StaffToken, scope: Scope) -> None:
    """Refuses a use that the token was not issued for, or that its member's roles no longer allow."""
    if scope not in token.scopes or scope not in scopes_open_to(token.user, token.campaign_id):
        record_refusal(Action.ACCESS_REFUSED, token.user, token.campaign_id, token.id, f"scope {scope}")
        message = _("This token does not have the scope “%(scope)s”.") % {"scope": scope.value}
        raise RefusedError(Refusal.forbidden, message)


@transaction.atomic
def revoke_token(actor: User, token: StaffToken) -> None:
    """Ends a token for good. An administrator may, and so may the member as whom it acts."""
    if actor != token.user:
        require(actor, Ability.administer, token.campaign_id)
    if StaffToken.objects.filter(id=token.id).revoke():
        log.record(Action.TOKEN_REVOKED, actor, token.campaign_id, token.id, str(token.user))


def revoke_tokens_beyond_roles(user: User, campaign_id: UUID) -> None:
    """Ends the tokens that relied on a role which a user has lost, so that giving it back revives none."""
    allowed = scopes_open_to(user, campaign_id)
    tokens = StaffToken.objects.filter(user=user, campaign=campaign_id).live()
    tokens.filter(id__in=[token.id for token in tokens if not allowed.issuperset(token.scopes)]).revoke()
