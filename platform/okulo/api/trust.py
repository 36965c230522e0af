"""Decides which servers' certificates the API's client accepts, and explains one that it doesn't."""

import ssl
from pathlib import Path

import httpx

from okulo.common.errors import OperatorError

# OpenSSL's numbers for a certificate that isn't valid yet or has expired, and for one that names another host.
OUT_OF_DATE = {9, 10}
WRONG_NAME = {62, 64}


def trusted_authorities(certificate: Path | None) -> ssl.SSLContext:
    """Trusts the public authorities, those that this computer was told to trust, and the one in a given file."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    if certificate:
        try:
            content = certificate.read_bytes()
            if b"-----BEGIN" in content:
                context.load_verify_locations(cafile=certificate)
            else:
                context.load_verify_locations(cadata=content)
        except (OSError, ValueError) as error:
            raise OperatorError(f"{certificate} can't be read as a certificate: {error}") from error
    return context


def certificate_problem(error: BaseException, server: httpx.URL) -> str | None:
    """Says what to do if a connection failed over the server's certificate, and gives None if it failed otherwise."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return None
    if cause.verify_code in OUT_OF_DATE:
        advice = "Check the date on this computer and on the server, and then restart the server."
    elif cause.verify_code in WRONG_NAME:
        advice = "Use the very address that the server prints when it starts."
    else:
        download = server.copy_with(scheme="http", port=(server.port or 443) + 1, path="/okulo.crt")
        advice = f"If the server was started with --lan, save {download} and name that file with --certificate."
    return f"The server answers, but its certificate is not trusted ({cause.verify_message.rstrip('.')}). {advice}"
