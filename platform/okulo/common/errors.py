"""Defines the errors whose message is meant for a person."""

from enum import Enum

from okulo.common.wording import translatable


class OperatorError(Exception):
    """Raised for something that whoever runs the command can fix. It is printed without a traceback."""


class Refusal(Enum):
    """Lists each reason to refuse a request, with its HTTP status. Clients rely on the names, so they never change."""

    invalid = 400, translatable("The request is not valid.")
    unopenable = 400, translatable("The envelope can't be opened. It is damaged, or was sealed for another server.")
    unauthorised = 401, translatable("This device is not signed in, or was revoked. Sign in again.")
    bad_credentials = 401, translatable("The username or password is wrong.")
    second_factor = 401, translatable("Enter the present code from your authenticator app, or a recovery code.")
    forbidden = 403, translatable("You don't have the role that this needs.")
    not_found = 404, translatable("There is no such record in this campaign.")
    conflict = 409, translatable("That id is already used for different content.")
    choose_campaign = 409, translatable("Choose a campaign.")
    stale = 409, translatable("This changed while you had it open.")
    too_large = 413, translatable("The upload is larger than the limit.")
    throttled = 429, translatable("Too many attempts. Wait 15 minutes and try again.")
    busy = 429, translatable("The server is busy. Keep this and try again.")
    unavailable = 503, translatable("The server can't store this just now. Keep it and try again.")


class RefusedError(Exception):
    """Raised by a service that won't do what was asked. Pages and the API each turn it into a response."""

    def __init__(self, refusal: Refusal, message: str = "", **extra: object) -> None:
        self.refusal = refusal
        self.extra = extra
        self.status, default = refusal.value
        super().__init__(message or default)
