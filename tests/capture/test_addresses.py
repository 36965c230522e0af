import base64
import hashlib
import ssl

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from playwright.sync_api import expect

from okulo.common.errors import OperatorError
from okulo.ops.lan import address, certificates
from tests import pages
from tests.deployment import Deployment
from tests.images import RETINA
from tests.services import chromium, eventually, listening


@pytest.mark.parametrize("named", [False, True], ids=["an unknown address", "the configured address"])
def test_plain_http_on_a_network_explains_itself_and_offers_no_form(open_page, tmp_path, named):
    with Deployment(tmp_path) as system:
        url = f"http://clinic.test:{system.port}"
        system.env["OKULO_URL"] = url if named else ""
        system.start()
        page = open_page()
        page.goto(f"{url}/capture/")
        expect(page.get_by_text("Ask your administrator for the https:// address")).to_be_visible()
        assert page.locator("input").count() == 0


def test_a_camp_serves_https_under_a_certificate_that_its_welcome_page_hands_out(playwright, tmp_path):
    with Deployment(tmp_path) as system:
        while listening(system.port + 1):
            system.port -= 1
        system.make_tables()
        system.spawn("web", "serve", "--demo", "--no-history", "--lan", "--host=127.0.0.1", f"--port={system.port}")
        eventually(lambda: "Device token" in system.log() and listening(system.port))
        system.url, welcome = f"https://127.0.0.1:{system.port}", f"http://127.0.0.1:{system.port + 1}"
        der = httpx.get(f"{welcome}/okulo.crt").content
        assert all(
            text in httpx.get(welcome).text for text in ("CA certificate", "Certificat CA", f"{system.url}/capture/")
        )
        assert all(text in system.log() for text in (hashlib.sha256(der).digest().hex(":").upper(), "█"))

        trust = ssl.create_default_context(cadata=der)
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        assert httpx.get(f"{system.url}/healthz", verify=trust, trust_env=False).status_code == 200
        key = x509.load_pem_x509_certificate((system.data / "keys/lan-server.tls").read_bytes()).public_key()
        pin = hashlib.sha256(
            key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        )
        trusting = chromium(f"--ignore-certificate-errors-spki-list={base64.b64encode(pin.digest()).decode()}")
        with playwright.chromium.launch_persistent_context(tmp_path / "profile", **trusting, **pages.PHONE) as context:
            link = pages.enrolment_link(pages.sign_in(context.new_page(), system, "administrator"))
            phone = pages.open_phone(context.new_page(), system, link)
            pages.register(phone, "At the camp")
            pages.photograph(phone, "left", RETINA)
            eventually(lambda: system.count("analysis_result") == 2)


@pytest.mark.parametrize(("host", "vouched"), [("192.168.1.20", True), ("203.0.113.5", False)])
def test_the_camps_authority_can_vouch_only_for_private_addresses(tmp_path, host, vouched):
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(certificates.issue(tmp_path, host))
    client = ssl.create_default_context(
        cadata=certificates.authority(tmp_path)[1].public_bytes(serialization.Encoding.DER)
    )
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    phone, laptop = client.wrap_bio(down, up, server_hostname=host), server.wrap_bio(up, down, server_side=True)
    for side in (phone, laptop):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    if vouched:
        phone.do_handshake()
    else:
        with pytest.raises(ssl.SSLCertVerificationError, match="permitted subtree"):
            phone.do_handshake()


def test_the_servers_name_is_within_its_authoritys_limits(tmp_path):
    [name] = x509.load_pem_x509_certificate(certificates.issue(tmp_path, "192.168.1.20").read_bytes()).subject
    limits = certificates.authority(tmp_path)[1].extensions.get_extension_for_class(x509.NameConstraints).value
    assert x509.DNSName(name.value.rpartition(".")[2]) in limits.permitted_subtrees


def test_the_address_that_phones_know_never_changes_by_accident(tmp_path):
    assert address.choose(tmp_path, None, 8000, ["192.168.1.20"]) == "192.168.1.20"
    address.remember(tmp_path, "192.168.1.20", 8000)
    assert address.choose(tmp_path, None, 8000, ["10.0.0.3", "192.168.1.20"]) == "192.168.1.20"
    for port, available in [(8000, ["192.168.1.21"]), (8001, ["192.168.1.20"])]:
        with pytest.raises(OperatorError, match="waiting work"):
            address.choose(tmp_path, None, port, available)
    assert address.choose(tmp_path, "192.168.1.21", 8000, ["192.168.1.21"]) == "192.168.1.21"
