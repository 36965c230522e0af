"""Setting up a campaign's SMS gateway, and trying it."""

from dataclasses import asdict, replace
from datetime import time
from uuid import uuid4

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign, Provider
from okulo.care import gateways
from okulo.care.providers import Account, UndeliveredError
from okulo.common.errors import Refusal, RefusedError


@transaction.atomic
def save_gateway(administrator: User, campaign: Campaign, provider: Provider, account: Account) -> None:
    """Chooses who carries a campaign's texts. An empty secret keeps the old one, but never for another address."""
    require(administrator, Ability.administer, campaign.id)
    gateway = gateways.gateway_of(campaign.id)
    before = gateways.account_of(gateway)
    if not account.secret and (gateway.provider, before.address) == (provider, account.address):
        account = replace(account, secret=before.secret)
    if not account.secret and provider in {Provider.TWILIO, Provider.AFRICAS_TALKING}:
        raise RefusedError(Refusal.invalid, _("Give the secret. It must be given again when the address changes."))
    gateway.provider = provider
    gateway.seal_json("account", None if provider == Provider.SERVER else asdict(account))
    gateway.save()
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, f"gateway = {provider}")


@transaction.atomic
def save_hours(administrator: User, campaign: Campaign, day_starts: time, day_ends: time) -> None:
    require(administrator, Ability.administer, campaign.id)
    if day_ends <= day_starts:
        raise RefusedError(Refusal.invalid, _("The end can't be before the start."))
    gateway = gateways.gateway_of(campaign.id)
    gateway.day_starts = day_starts
    gateway.day_ends = day_ends
    gateway.save()
    detail = f"hours of texts = {day_starts:%H:%M} to {day_ends:%H:%M}"
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, detail)


def send_test(administrator: User, campaign: Campaign, address: str) -> None:
    """Sends a test at once, to a phone number or an email address, and refuses with the cause if it is not taken."""
    require(administrator, Ability.administer, campaign.id)
    log.record(Action.NOTICE_SENT, administrator, campaign.id, campaign.id, "test message")
    text = _("This is a test message from Okulo.")
    try:
        if "@" in address:
            gateways.send_email(address, _("Eye screening"), text)
        else:
            gateways.send_text(campaign, uuid4(), address, text)
    except UndeliveredError as error:
        raise RefusedError(Refusal.invalid, _("The test was not sent: %(cause)s") % {"cause": error}) from None
