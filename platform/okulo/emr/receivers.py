"""Setting up the systems that a campaign's results are sent to, and trying them."""

from dataclasses import asdict, replace

import httpx
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.addresses import ForbiddenAddressError, resolve
from okulo.common.errors import Refusal, RefusedError
from okulo.common.outbound import resolve_url
from okulo.emr import mllp, pacs, webhooks
from okulo.emr.messages import NotTakenError, UnansweredError
from okulo.emr.models import Endpoint, Receiver, RecordNumbering, Transport

TESTS = {Transport.WEBHOOK: webhooks.send_test, Transport.HL7: mllp.send_test, Transport.PACS: pacs.send_test}


def save_receiver(administrator: User, receiver: Receiver, endpoint: Endpoint) -> None:
    """Adds or changes a receiver, and tries at once whatever waits for it. A new webhook is given its secret."""
    require(administrator, Ability.administer, receiver.campaign_id)
    before = receiver.endpoint
    if (str(endpoint), endpoint.uses_tls) != (str(before), before.uses_tls):
        _check_address(endpoint)
    if receiver.transport == Transport.WEBHOOK:
        endpoint = replace(endpoint, secret=before.secret or webhooks.make_secret())
    # A web address may hold a token, so only its host is recorded.
    host = httpx.URL(endpoint.url).host or endpoint.host
    state = "paused" if receiver.is_paused else "sending"
    with transaction.atomic():
        _store(receiver, endpoint)
        _try_all_now(receiver)
        _record(
            administrator, receiver, f"{receiver.transport} at {host}, {state}, for {receiver.site or 'all clinics'}"
        )


def _check_address(endpoint: Endpoint) -> None:
    """Refuses now what could never be sent. It is checked again at every connection, since a name can be moved."""
    try:
        if endpoint.url:
            url = httpx.URL(endpoint.url)
            if url.userinfo:
                raise RefusedError(Refusal.invalid, _("Leave the username and password out of the address."))
            resolve_url(url, settings.GATEWAY_NETWORKS)
        else:
            resolve(endpoint.host, endpoint.port, settings.GATEWAY_NETWORKS, uses_tls=endpoint.uses_tls)
    except ForbiddenAddressError as error:
        raise RefusedError(Refusal.invalid, str(error)) from None
    except OSError, httpx.InvalidURL:
        raise RefusedError(Refusal.invalid, _("The server can't find that address. Check its spelling.")) from None


@transaction.atomic
def renew_secret(administrator: User, receiver: Receiver) -> None:
    """Signs with a new secret from now on. What the receiver refuses until it has that is sent again."""
    require(administrator, Ability.administer, receiver.campaign_id)
    _store(receiver, replace(receiver.endpoint, secret=webhooks.make_secret()))
    _record(administrator, receiver, "new secret")


@transaction.atomic
def remove_receiver(administrator: User, receiver: Receiver) -> None:
    require(administrator, Ability.administer, receiver.campaign_id)
    unsent = receiver.transmissions.waiting().count()
    Receiver.objects.filter(id=receiver.id).delete()
    _record(administrator, receiver, f"removed, with {unsent} unsent")


def send_test(administrator: User, receiver: Receiver) -> None:
    """Tries a receiver at once, with nothing about a real person, and refuses with the cause if that fails."""
    require(administrator, Ability.administer, receiver.campaign_id)
    log.record(Action.NOTICE_SENT, administrator, receiver.campaign_id, receiver.id, "test of a receiver")
    try:
        TESTS[Transport(receiver.transport)](receiver.endpoint)
    except (NotTakenError, UnansweredError, ForbiddenAddressError) as error:
        raise RefusedError(Refusal.invalid, _("The test was not sent: %(cause)s") % {"cause": error}) from None
    _try_all_now(receiver)


def try_again(administrator: User, receiver: Receiver) -> None:
    require(administrator, Ability.administer, receiver.campaign_id)
    _try_all_now(receiver)


@transaction.atomic
def save_numbering(administrator: User, campaign: Campaign, system: str) -> None:
    require(administrator, Ability.administer, campaign.id)
    RecordNumbering.objects.update_or_create(campaign=campaign, defaults={"system": system})
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, f"record numbers' system = {system}")


def _store(receiver: Receiver, endpoint: Endpoint) -> None:
    receiver.seal_json("endpoint", asdict(endpoint))
    receiver.endpoint = endpoint
    receiver.save()


def _try_all_now(receiver: Receiver) -> None:
    receiver.transmissions.failing().update(due_at=timezone.now(), attempts=0)
    Receiver.objects.filter(id=receiver.id).update(silent_at=None)


def _record(administrator: User, receiver: Receiver, change: str) -> None:
    log.record(Action.SETTINGS_CHANGED, administrator, receiver.campaign_id, receiver.id, f"{receiver.name}: {change}")
