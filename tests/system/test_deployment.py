"""The settings, proxy, S3 stores, certificates and network adapters that real sites have."""

import json
import os
import ssl
import uuid
from http.server import BaseHTTPRequestHandler

import httpx
import ifaddr
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.files.base import ContentFile

from okulo.api.client import Client
from okulo.common.errors import OperatorError
from okulo.config import environment
from okulo.ops.lan import address, certificates
from okulo.vault import envelope
from okulo.vault.s3 import PromptStorage
from tests.deployment import COMPOSE, okulo, run_proxy
from tests.images import RETINA
from tests.services import eventually, free_port, serving

CAMPAIGN = uuid.UUID(int=1)


class Answering(BaseHTTPRequestHandler):
    """Answers every address as the API answers a device that asks about itself."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        key = envelope.public_bytes(ec.generate_private_key(ec.SECP256R1()).public_key())
        self.send(json.dumps({"campaign": str(CAMPAIGN), "cameras": [], "sites": [], "public_key": key.hex()}).encode())

    def send(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"0"')
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.parametrize(
    "typed", ["https://okulo.test", "https://okulo.test/", " HTTPS://Okulo.test// ", "https://okulo.test:443/"]
)
def test_the_public_address_is_the_same_however_it_is_typed(monkeypatch, typed):
    monkeypatch.setenv("OKULO_URL", typed)
    assert environment.public_url() == "https://okulo.test"


@pytest.mark.parametrize("typed", ["okulo.test", "https://okulo.test/eyes", "https://", "https://okulo.test:x"])
def test_a_public_address_that_cannot_work_is_refused(monkeypatch, typed):
    monkeypatch.setenv("OKULO_URL", typed)
    with pytest.raises(OperatorError, match="OKULO_URL must be"):
        environment.public_url()


def test_an_empty_number_is_its_default_and_a_mistyped_one_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("OKULO_JOB_SECONDS", "")
    assert environment.positive_number("OKULO_JOB_SECONDS", 60) == 60
    finished = okulo("migrate", "--data", tmp_path, env=os.environ | {"OKULO_JOB_SECONDS": "60s"})
    assert finished.stderr == "okulo: OKULO_JOB_SECONDS must be a number above 0, such as 60, and not '60s'.\n"


def test_compose_hands_every_setting_to_each_of_okulos_commands():
    for name in ("migrate", "web", "worker", "beat"):
        assert [each["path"] for each in COMPOSE[name]["env_file"]] == [".env"]


def test_the_proxy_serves_every_page_at_an_ip_address_that_is_forwarded_and_ends_in_a_slash(tmp_path):
    port = free_port()
    # As behind Docker's forwarding, Caddy listens at one address and is known by another.
    with serving(Answering) as upstream, run_proxy(tmp_path, f"https://127.0.0.2:{port}/", upstream) as authority:
        trust = ssl.create_default_context(cafile=authority)

        def answer():
            with httpx.Client(verify=trust, trust_env=False, headers={"Host": f"127.0.0.2:{port}"}) as client:
                try:
                    return client.get(f"https://127.0.0.1:{port}/queue/", extensions={"sni_hostname": "127.0.0.2"})
                except httpx.ConnectError:
                    return None

        assert eventually(answer, 20).json()["campaign"] == str(CAMPAIGN)


@pytest.mark.parametrize("megabytes", [1, 9], ids=["whole", "in parts"])
def test_s3_requests_carry_no_newer_checksum_and_are_signed_for_aws_region(monkeypatch, megabytes):
    requests = []

    class Store(Answering):
        def do_PUT(self):
            requests.append(self.headers)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send(b"<Result><UploadId>1</UploadId></Result>" if self.command == "POST" else b"")

        do_POST = do_PUT  # noqa: N815

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION", "af-south-1")
    with serving(Store) as port:
        store = PromptStorage(bucket_name="b", endpoint_url=f"http://127.0.0.1:{port}", access_key="a", secret_key="b")
        store.save("file", ContentFile(bytes(megabytes * 2**20)))
    assert len(requests) == (1 if megabytes == 1 else 4)
    for headers in requests:
        assert "/af-south-1/s3/" in headers["Authorization"]
        assert not [name for name in headers if "checksum" in name.lower() or "trailer" in name.lower()]


def camp_server(folder, host):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates.issue(folder, host))
    return serving(Answering, tls)


def saved_authority(folder, encoding):
    (folder / "okulo.crt").write_bytes(certificates.authority(folder)[1].public_bytes(encoding))
    return folder / "okulo.crt"


def test_upload_says_that_a_camps_certificate_is_not_trusted_and_how_to_trust_it(tmp_path):
    with camp_server(tmp_path, "127.0.0.1") as port:
        server = f"https://127.0.0.1:{port}"
        said = okulo("upload", RETINA, "--server", server, "--token", "any").stderr
        assert "certificate is not trusted" in said
        assert f"save http://127.0.0.1:{port + 1}/okulo.crt and name that file with --certificate" in said
        for encoding in (serialization.Encoding.DER, serialization.Encoding.PEM):
            assert Client(server, "any", saved_authority(tmp_path, encoding)).campaign == CAMPAIGN
        with pytest.raises(OperatorError, match="can't be read as a certificate"):
            Client(server, "any", RETINA)


def test_a_certificate_for_another_address_is_named_as_that(tmp_path):
    with camp_server(tmp_path, "192.168.1.20") as port, pytest.raises(OperatorError, match="the very address"):
        Client(f"https://127.0.0.1:{port}", "any", saved_authority(tmp_path, serialization.Encoding.DER))


def test_virtual_adapters_are_left_out_by_the_names_that_each_system_gives(monkeypatch):
    adapters = [
        ("Hyper-V Virtual Ethernet Adapter", "vEthernet (WSL (Hyper-V firewall))", "172.20.0.1"),
        ("Hyper-V Virtual Ethernet Adapter #2", "vEthernet (Default Switch)", "172.21.0.1"),
        ("VirtualBox Host-Only Ethernet Adapter", "Ethernet 2", "192.168.56.1"),
        ("VMware Virtual Ethernet Adapter for VMnet8", "VMware Network Adapter VMnet8", "192.168.80.1"),
        ("docker0", "docker0", "172.17.0.1"),
        ("Intel(R) Wi-Fi 6 AX201 160MHz", "Wi-Fi", "192.168.1.20"),
        ("Hyper-V Virtual Ethernet Adapter #3", "vEthernet (External)", "10.0.0.5"),
    ]
    found = [ifaddr.Adapter("id", driver, [ifaddr.IP(ip, 24, name)]) for driver, name, ip in adapters]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: found)
    assert address.own_addresses() == ["192.168.1.20", "10.0.0.5"]
