"""A mail server and an SMS gateway on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.services import free_port


class Inbox(list):
    working = True

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.append((envelope.rcpt_tos, envelope.content.decode()))
        return "250 OK"


@pytest.fixture
def texts(settings):
    inbox = Inbox()

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if accepted := inbox.working and self.headers["Authorization"] == "Bearer secret":
                inbox.append(message)
            self.send_response(200 if accepted else 503)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.SMS_URL, settings.SMS_TOKEN = f"http://127.0.0.1:{server.server_port}/send", "secret"
        yield inbox
        server.shutdown()


@pytest.fixture
def emails(settings):
    controller = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    controller.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_URL, settings.EMAIL_HOST, settings.EMAIL_PORT = "smtp://", "127.0.0.1", controller.port
    yield inbox
    controller.stop()
