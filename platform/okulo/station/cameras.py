"""The list of cameras that may call a station over the network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

from okulo.common.errors import OperatorError

type Address = IPv4Address | IPv6Address

THIS_COMPUTER = (ip_address("127.0.0.1"), ip_address("::1"))
ENTRY = re.compile(r"(?:(?P<title>[ -?A-\[\]-~]{1,16})@)?(?P<address>[^=@]+)(?:=(?P<name>.+))?")


@dataclass(frozen=True)
class Camera:
    """A camera's network address, the AE title that it must call with, if any, and its name in the campaign."""

    address: Address
    title: str = ""
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `[TITLE@]ADDRESS[=NAME]`."""
        try:
            if parts := ENTRY.fullmatch(text.strip()):
                return cls(address_of(parts["address"]), (parts["title"] or "").strip(), (parts["name"] or "").strip())
        except ValueError:
            pass
        raise OperatorError(
            f"{text!r} doesn't name a camera. Give its AE title and IP address, as in --allow RETINA1@192.168.1.20."
        )


@dataclass(frozen=True)
class Cameras:
    """Decides who may call. Programs on this computer need not be listed."""

    listed: Sequence[Camera] = ()

    def admits(self, address: Address) -> bool:
        return address in THIS_COMPUTER or any(each.address == address for each in self.listed)

    def calling(self, address: Address, title: str) -> Camera | None:
        """Finds the camera that calls with this title, or gives None if it may not call."""
        at_address = [each for each in self.listed if each.address == address]
        if address in THIS_COMPUTER:
            at_address.append(Camera(address))
        named = [each for each in at_address if each.title.casefold() == title.strip().casefold()]
        return next(iter(named or [each for each in at_address if not each.title]), None)


def address_of(text: str) -> Address:
    """Reads an address. A socket that takes both kinds gives an IPv4 caller's in the form of IPv6."""
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address
