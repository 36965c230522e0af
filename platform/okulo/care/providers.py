"""How each SMS provider is asked to send a text, and what its answer means."""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx

from okulo.campaigns.models import Provider
from okulo.common.outbound import Answer

TWILIO = "https://api.twilio.com"
AFRICAS_TALKING = "https://api.africastalking.com"
AFRICAS_TALKING_SANDBOX = "https://api.sandbox.africastalking.com"
# Invalid, in a country that is not enabled, unverified on a trial account, opted out, unroutable, and not a mobile.
TWILIO_BAD_NUMBER = {21211, 21408, 21608, 21610, 21612, 21614}
# Processed, sent and queued.
AFRICAS_TALKING_TAKEN = {100, 101, 102}
# Invalid, of an unsupported type, opted out, unroutable, and on a do-not-disturb list.
AFRICAS_TALKING_BAD_NUMBER = {403, 404, 406, 407, 409}


class UndeliveredError(Exception):
    """Its message names only the kind of failure, since a gateway's own words may repeat the address."""


class BadAddressError(UndeliveredError):
    """Raised when the gateway works and won't take this one recipient, so that trying again is no use."""


@dataclass(frozen=True)
class Account:
    """What a provider needs to know of the sender. An empty `address` stands for the provider's usual one."""

    address: str = ""
    username: str = ""
    secret: str = field(default="", repr=False)
    sender: str = ""


def request_for(provider: str, account: Account, *, message_id: str, to: str, text: str) -> httpx.Request:
    base = account.address.rstrip("/")
    if provider == Provider.TWILIO:
        url = f"{base or TWILIO}/2010-04-01/Accounts/{quote(account.username, safe='')}/Messages.json"
        is_service = account.sender.startswith("MG") and len(account.sender) == 34
        form = {"To": to, "Body": text, "MessagingServiceSid" if is_service else "From": account.sender}
        credentials = b64encode(f"{account.username}:{account.secret}".encode()).decode()
        return httpx.Request("POST", url, data=form, headers={"Authorization": f"Basic {credentials}"})
    if provider == Provider.AFRICAS_TALKING:
        usual = AFRICAS_TALKING_SANDBOX if account.username == "sandbox" else AFRICAS_TALKING
        form = {"username": account.username, "to": to, "message": text, "bulkSMSMode": "1"}
        if account.sender:
            form["from"] = account.sender
        headers = {"apiKey": account.secret, "Accept": "application/json"}
        return httpx.Request("POST", f"{base or usual}/version1/messaging", data=form, headers=headers)
    headers = {"Authorization": f"Bearer {account.secret}"} if account.secret else {}
    return httpx.Request("POST", account.address, json={"id": message_id, "to": to, "text": text}, headers=headers)


def check_answer(provider: str, answer: Answer) -> None:
    """Raises unless the provider has taken the text."""
    is_success = HTTPStatus.OK <= answer.status < HTTPStatus.MULTIPLE_CHOICES
    match provider, _document(answer):
        case Provider.TWILIO, {"sid": str(), "status": "accepted" | "queued" | "sending" | "sent"} if is_success:
            return
        case Provider.TWILIO, {"code": int(code)}:
            error = BadAddressError if code in TWILIO_BAD_NUMBER else UndeliveredError
            raise error(f"Twilio error {code}")
        # It answers 201 even to a text that it refuses.
        case Provider.AFRICAS_TALKING, {"SMSMessageData": {"Recipients": [{"statusCode": int(code)}]}}:
            if code not in AFRICAS_TALKING_TAKEN:
                error = BadAddressError if code in AFRICAS_TALKING_BAD_NUMBER else UndeliveredError
                raise error(f"Africa's Talking status {code}")
        case Provider.AFRICAS_TALKING, {"SMSMessageData": {"Message": "InvalidSenderId"}}:
            raise UndeliveredError("Africa's Talking: InvalidSenderId")
        case Provider.WEBHOOK, _ if is_success:
            return
        case _:
            raise UndeliveredError(f"HTTP {answer.status}")


def _document(answer: Answer) -> Any:  # noqa: ANN401 - any JSON
    try:
        return json.loads(answer.body)
    except ValueError, RecursionError:
        return None
