"""Decides where an address that a user typed may lead. It must not reach the server's own private services.

Gateways, webhooks, HL7 and DICOM all connect to the number that `resolve` gives, and never look the name up again.
"""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

from okulo.common.wording import translatable, translate

type Address = IPv4Address | IPv6Address

# A translator passes these on to the IPv4 address in their last 32 bits.
NAT64 = IPv6Network("64:ff9b::/96")
WITH_A_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):(\d+)")
FORBIDDEN = translatable("The address must be public and use TLS, unless the server's operator has allowed it.")


class ForbiddenAddressError(Exception):
    """Raised for an address that is private, or public and without TLS, and that the operator has not allowed."""

    def __init__(self) -> None:
        super().__init__(translate(FORBIDDEN))


@dataclass(frozen=True)
class Allowance:
    """A network that the operator lets typed addresses reach, on one port or on any."""

    network: IPv4Network | IPv6Network
    port: int | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        """Reads `10.8.0.0/24`, `127.0.0.1:4242` or `[::1]:4242`."""
        if match := WITH_A_PORT.fullmatch(text.strip()):
            return cls(ip_network(match[1] or match[2], strict=False), int(match[3]))
        return cls(ip_network(text.strip(), strict=False))


def may_reach(address: Address, port: int, allowed: Sequence[Allowance], *, uses_tls: bool) -> bool:
    """Says whether the operator has allowed an address, or else it is public and spoken to with TLS."""
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or embedded or address
    if any(address in each.network and each.port in {None, port} for each in allowed):
        return True
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return uses_tls and address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def resolve(host: str, port: int, allowed: Sequence[Allowance], *, uses_tls: bool) -> str:
    """Looks a host up once, and gives one of its numbers that may be reached. Connect to that, and not to the name."""
    try:
        found = [ip_address(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except UnicodeError as error:
        raise socket.gaierror from error
    reachable = [address for address in found if may_reach(address, port, allowed, uses_tls=uses_tls)]
    if not reachable:
        raise ForbiddenAddressError
    return str(min(reachable, key=lambda address: address.version))
