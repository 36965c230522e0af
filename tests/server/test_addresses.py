"""Which typed addresses may be reached. They are only judged here: nothing is connected to, or looked up."""

import socket
from ipaddress import ip_address

import pytest

from okulo.common.addresses import Allowance, ForbiddenAddressError, may_reach, resolve


def reached(addresses, port=443, allowed=(), uses_tls=True):
    allowances = [Allowance.read(each) for each in allowed]
    return [each for each in addresses.split() if may_reach(ip_address(each), port, allowances, uses_tls=uses_tls)]


def test_no_private_address_is_reached_however_it_is_written():
    private = "127.0.0.1 10.1.2.3 192.168.0.9 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fd00::1 fe80::1 fec0::1"
    disguised = "::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"
    assert reached(f"{private} {disguised}") == []


def test_a_public_address_needs_tls():
    assert [reached("11.0.0.1", uses_tls=uses_tls) for uses_tls in (True, False)] == [["11.0.0.1"], []]


def test_the_operator_allows_a_network_or_one_port_of_it():
    assert reached("192.168.0.9 192.168.1.9", 80, ["192.168.0.0/24"], uses_tls=False) == ["192.168.0.9"]
    allowed = [" 127.0.0.1:4242", "[::1]:4242", "fd00::1"]
    assert reached("127.0.0.1 ::1 fd00::1", 4242, allowed) == ["127.0.0.1", "::1", "fd00::1"]
    assert reached("127.0.0.1 ::1 fd00::1", 6379, allowed) == ["fd00::1"]


def test_a_name_gives_only_a_number_that_may_be_reached(monkeypatch):
    def answering(*numbers):
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (each, 0)) for each in numbers])

    answering("127.0.0.1", "11.0.0.1")
    assert resolve("records.test", 443, [], uses_tls=True) == "11.0.0.1"
    answering("127.0.0.1", "::1")
    with pytest.raises(ForbiddenAddressError):
        resolve("records.test", 443, [], uses_tls=True)
