"""Requests to other servers. An address that a user typed must not lead into the server's own network."""

import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

type Address = IPv4Address | IPv6Address
type Networks = Sequence[IPv4Network | IPv6Network]

TIMEOUT_SECONDS = 10
LONGEST_ANSWER = 65_536
# A translator passes these on to the IPv4 address in their last 32 bits.
NAT64 = IPv6Network("64:ff9b::/96")


class ForbiddenAddressError(Exception):
    """Raised for an address that is private, or public and without TLS, and that the operator has not allowed."""


@dataclass(frozen=True)
class Answer:
    """A server's status, and the start of what it sent."""

    status: int
    body: bytes


def may_reach(address: Address, scheme: str, allowed: Networks) -> bool:
    """Says whether an address is in one of the operator's networks, or else is public and spoken to with TLS."""
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or embedded or address
    if any(address in network for network in allowed):
        return scheme in {"http", "https"}
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return (
        scheme == "https" and address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)
    )


def send(request: httpx.Request) -> Answer:
    """Sends a request to an address that the operator or Okulo itself chose."""
    with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
        return _exchange(client, request)


def send_guarded(request: httpx.Request, allowed: Networks) -> Answer:
    """Sends a request to the very address that was checked, so that a second look-up can't lead elsewhere."""
    url = request.url
    host = url.raw_host.decode()
    found = [ip_address(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    if not all(may_reach(address, url.scheme, allowed) for address in found):
        raise ForbiddenAddressError
    request.url = url.copy_with(host=str(min(found, key=lambda address: address.version)))
    request.extensions["sni_hostname"] = host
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
