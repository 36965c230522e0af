"""Errors whose message is meant for a person."""

from enum import Enum


class OperatorError(Exception):
    """Something that whoever runs the command can fix. Printed without a traceback."""


class Refusal(Enum):
    """The catalogue of refusals. Clients rely on the names, so they never change."""

    invalid = 400, "The request is not valid."
    unopenable = 400, "The envelope can't be opened. It is damaged, or was sealed for another server or address."
    unauthorised = 401, "This device is not signed in, or was revoked. Sign in again."
    bad_credentials = 401, "The username or password is wrong."
    forbidden = 403, "You don't have the role that this needs."
    not_found = 404, "There is no such record in this campaign."
    conflict = 409, "That id is already used for different content."
    choose_campaign = 409, "Choose a campaign."
    stale = 409, "This changed while you had it open."
    too_large = 413, "The upload is larger than the limit."
    throttled = 429, "Too many wrong passwords. Wait 15 minutes and try again."
    unavailable = 503, "The server can't store this just now. Keep it and try again."


class RefusedError(Exception):
    def __init__(self, refusal: Refusal, message: str = "", **extra: object) -> None:
        self.refusal, self.extra = refusal, extra
        self.status, default = refusal.value
        super().__init__(message or default)
