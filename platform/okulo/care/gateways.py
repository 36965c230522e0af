"""Handing a notice to the mail server or the SMS gateway that the operator has named."""

import httpx
from django.conf import settings
from django.core.mail import send_mail

from okulo.care.models import Channel, Notice


class UndeliveredError(Exception):
    """Its message names only the kind of failure, since a gateway's own words may repeat the address."""


def channels() -> list[Channel]:
    return [channel for channel, url in ((Channel.SMS, settings.SMS_URL), (Channel.EMAIL, settings.EMAIL_URL)) if url]


def deliver(notice: Notice, address: str, subject: str, text: str) -> None:
    if notice.channel not in channels():
        raise UndeliveredError(f"no {notice.channel} gateway is set")
    try:
        if notice.channel == Channel.EMAIL:
            send_mail(subject, text, None, [address])
        else:
            headers = {"Authorization": f"Bearer {settings.SMS_TOKEN}"} if settings.SMS_TOKEN else {}
            message = {"id": str(notice.id), "to": address, "text": text}
            httpx.post(settings.SMS_URL, json=message, headers=headers, timeout=10).raise_for_status()
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise UndeliveredError(type(error).__name__) from None
