"""Handing a message to the mail server, or to a campaign's SMS gateway."""

from contextlib import closing
from smtplib import SMTPRecipientsRefused
from uuid import UUID

import httpx
from django.conf import settings
from django.core.mail import EmailMessage, mailers
from django.utils.translation import gettext as _

from okulo.campaigns.models import Campaign, Gateway, Provider
from okulo.care import providers
from okulo.care.models import Channel
from okulo.care.providers import Account, BadAddressError, UndeliveredError
from okulo.common import outbound
from okulo.common.addresses import ForbiddenAddressError
from okulo.people.phones import international

LOWEST_PERMANENT_SMTP_CODE = 500


def gateway_of(campaign_id: UUID) -> Gateway:
    return Gateway.objects.filter(campaign=campaign_id).first() or Gateway(campaign_id=campaign_id)


def sends_email() -> bool:
    return bool(settings.MAILERS)


def channels(campaign_id: UUID) -> list[Channel]:
    """Lists the ways in which a campaign's notices can leave by themselves."""
    sends_texts = settings.SMS_URL or gateway_of(campaign_id).provider != Provider.SERVER
    return [channel for channel, works in ((Channel.SMS, sends_texts), (Channel.EMAIL, sends_email())) if works]


def send_email(address: str, subject: str, text: str) -> None:
    if not sends_email():
        raise UndeliveredError("no mail server is set")
    try:
        # Django leaves the connection open when signing in fails.
        with closing(mailers.default) as mailer:
            mailer.send_messages([EmailMessage(" ".join(subject.split()), text, to=[address])])
    except SMTPRecipientsRefused as error:
        is_final = all(code >= LOWEST_PERMANENT_SMTP_CODE for code, _words in error.recipients.values())
        raise (BadAddressError if is_final else UndeliveredError)(type(error).__name__) from None
    except ValueError as error:
        raise BadAddressError(type(error).__name__) from None
    except OSError as error:
        raise UndeliveredError(type(error).__name__) from None


def send_text(campaign: Campaign, message_id: UUID, phone: str, text: str) -> None:
    """Sends one text now, whatever the hour. A webhook gets the number as it was typed."""
    gateway = gateway_of(campaign.id)
    is_servers = gateway.provider == Provider.SERVER
    if is_servers and not settings.SMS_URL:
        raise UndeliveredError("no SMS gateway is set")
    provider = Provider.WEBHOOK if is_servers else gateway.provider
    account = Account(settings.SMS_URL, secret=settings.SMS_TOKEN) if is_servers else account_of(gateway)
    to = phone if provider == Provider.WEBHOOK else international(phone, campaign.country)
    if to is None:
        raise BadAddressError(_("Give the number with its country code, or set the campaign's country."))
    try:
        request = providers.request_for(provider, account, message_id=str(message_id), to=to, text=text)
        if account.address and not is_servers:
            answer = outbound.send_guarded(request, settings.GATEWAY_NETWORKS)
        else:
            answer = outbound.send(request)
    except ForbiddenAddressError as error:
        raise UndeliveredError(str(error)) from None
    except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise UndeliveredError(type(error).__name__) from None
    providers.check_answer(provider, answer)


def account_of(gateway: Gateway) -> Account:
    return Account(**gateway.unseal_json("account"))
