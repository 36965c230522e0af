"""Decides which of this machine's addresses phones should use."""

import ipaddress
from pathlib import Path

import ifaddr

from okulo.common.errors import OperatorError
from okulo.ops.lan.certificates import PRIVATE_NETWORKS
from okulo.vault.durable import write_durably

# The starts of the names of adapters that lead only to this computer's virtual machines, on each system.
VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "VMware Network Adapter", "VirtualBox Host-Only")
# Hyper-V names every switch "vEthernet (NAME)". These never leave the computer, but others carry its real network.
INNER_SWITCHES = ("vEthernet (Default Switch", "vEthernet (WSL", "vEthernet (nat", "vEthernet (Docker")


def is_private(address: str) -> bool:
    try:
        return any(ipaddress.ip_address(address) in network for network in PRIVATE_NETWORKS)
    except ValueError:
        return False


def _is_virtual(adapter: ifaddr.Adapter) -> bool:
    # On Windows the adapter has its driver's description, and each of its addresses has the name that people see.
    names = [adapter.nice_name, *(ip.nice_name for ip in adapter.ips)]
    return any(name.startswith(VIRTUAL + INNER_SWITCHES) for name in names)


def own_addresses() -> list[str]:
    adapters = [each for each in ifaddr.get_adapters() if not _is_virtual(each)]
    found = [ip.ip for adapter in adapters for ip in adapter.ips if isinstance(ip.ip, str)]
    return [address for address in found if is_private(address) and not address.startswith("127.")]


def choose(folder: Path, given: str | None, port: int, available: list[str]) -> str:
    """Returns the address to serve at.

    A phone's outbox belongs to the address that it was filled at, so that address never changes by accident.
    """
    record = folder / "lan-address"
    remembered = record.read_text() if record.exists() else ""
    last, _, last_port = remembered.partition(":")
    if not given and last and (last not in available or last_port != str(port)):
        raise OperatorError(
            f"Phones know this server as {last}, port {last_port}, and can send their waiting work only there. "
            "Give this machine that address again, or, if every phone has sent everything, name a new one with --host."
        )
    if not given and not last and len(available) != 1:
        choices = f"Name one of {', '.join(available)} with --host." if available else "Join the camp's Wi-Fi first."
        raise OperatorError(f"This machine has {len(available)} addresses on local networks. {choices}")
    address = given or last or available[0]
    if not is_private(address):
        raise OperatorError(f"--lan needs a private IPv4 address, such as 192.168.1.20, and {address} is not one.")
    return address


def remember(folder: Path, address: str, port: int) -> None:
    write_durably(folder / "lan-address", f"{address}:{port}".encode())
