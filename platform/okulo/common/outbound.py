"""HTTP requests to other servers."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from okulo.common.addresses import Allowance, ForbiddenAddressError, resolve

TIMEOUT_SECONDS = 10
LONGEST_ANSWER = 65_536
USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Answer:
    """A server's status, and the start of what it sent."""

    status: int
    body: bytes


def send(request: httpx.Request) -> Answer:
    """Sends a request to an address that the operator or Okulo itself chose."""
    with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
        return _exchange(client, request)


def resolve_url(url: httpx.URL, allowed: Sequence[Allowance]) -> str:
    """Gives the number at which a typed web address may be reached."""
    if url.scheme not in USUAL_PORTS:
        raise ForbiddenAddressError
    return resolve(url.raw_host.decode(), url.port or USUAL_PORTS[url.scheme], allowed, uses_tls=url.scheme == "https")


def send_guarded(request: httpx.Request, allowed: Sequence[Allowance]) -> Answer:
    """Sends a request to the very address that was checked, so that a second look-up can't lead elsewhere."""
    url = request.url
    request.url = url.copy_with(host=resolve_url(url, allowed))
    request.extensions["sni_hostname"] = url.raw_host.decode()
    # A proxy would check the certificate against the number in place of the name.
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, verify=httpx.create_ssl_context()) as client:
        return _exchange(client, request)


def _exchange(client: httpx.Client, request: httpx.Request) -> Answer:
    """Follows no redirect, and stops reading an answer that is endless or drips."""
    request.extensions["timeout"] = client.timeout.as_dict()
    request.headers["User-Agent"] = "Okulo"
    response = client.send(request, stream=True)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    body = b""
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > LONGEST_ANSWER or time.monotonic() > deadline:
            break
    return Answer(response.status_code, body)
