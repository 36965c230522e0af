"""A mail server and an SMS gateway on loopback."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from datetime import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller

from okulo.campaigns.models import Gateway
from okulo.common.addresses import Allowance
from okulo.config.mail import mailers_from
from tests.services import free_port


class Inbox(list):
    working = True

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.append((envelope.rcpt_tos, envelope.content.decode()))
        return "250 OK"


@contextmanager
def stand_in(answer, tls=None):
    """Serves POSTs on loopback, and yields its port. `answer(request, body)` gives a status and a document."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, document = answer(self, self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.fixture
def loopback_allowed(settings):
    settings.GATEWAY_NETWORKS = [Allowance.read("127.0.0.0/8"), Allowance.read("::1")]


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's side of TLS for "localhost", whose certificate this process trusts."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    return context


@pytest.fixture
def texts(settings, world):
    """The server's own webhook, for a campaign that sends at any hour."""
    inbox = Inbox()

    def answer(request, body):
        if accepted := inbox.working and request.headers["Authorization"] == "Bearer secret":
            inbox.append(json.loads(body))
        return (200 if accepted else 503), {}

    Gateway.objects.create(campaign=world.campaign, day_starts=time.min, day_ends=time.max)
    with stand_in(answer) as port:
        settings.SMS_URL, settings.SMS_TOKEN = f"http://127.0.0.1:{port}/send", "secret"
        yield inbox


@pytest.fixture
def emails(settings):
    controller = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    controller.start()
    settings.MAILERS = mailers_from(f"smtp://127.0.0.1:{controller.port}")
    yield inbox
    controller.stop()
