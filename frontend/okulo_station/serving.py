"""Serves the clinic page, on loopback only, under an address that nobody else can guess."""

import hmac
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.utils.translation import gettext

from okulo.common import wording
from okulo.common.errors import OperatorError
from okulo.station.station import Station
from okulo_station.guard import STATION
from okulo_station.settings import HOST, SETTINGS

USUAL_PORT = 8104
SECRET_BYTES = 16
NOT_HERE = b"This is an Okulo station. Open the whole address that it printed when it started.\n"


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    # On Windows this would let a second program take the same port.
    allow_reuse_address = os.name == "posix"

    def handle_error(self, *_details: object) -> None:
        """Says nothing of a browser that went away in the middle of an answer."""


class _Handler(WSGIRequestHandler):
    def log_message(self, *_details: object) -> None:
        """Keeps the secret address out of the log."""


def configure() -> None:
    """Starts Django with templates, forms and translations, and with no database."""
    settings.configure(**SETTINGS)
    django.setup()
    wording.translate_with(gettext)


@contextmanager
def clinic_page(station: Station, port: int | None) -> Iterator[str]:
    """Serves a station's page, and gives its address. With no port, it takes the usual one, or else any."""
    secret = station.key.digest("page")[:SECRET_BYTES].hex()
    with _listen(port, _behind(secret, station, WSGIHandler())) as server:
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/{secret}/"
        finally:
            server.shutdown()


def _listen(port: int | None, application: WSGIApplication) -> WSGIServer:
    try:
        return make_server(HOST, port or USUAL_PORT, application, _Server, _Handler)
    except OSError as error:
        if port:
            raise OperatorError(f"Can't listen on port {port}: {error}. Try another --page-port.") from error
        return make_server(HOST, 0, application, _Server, _Handler)


def _behind(secret: str, station: Station, pages: WSGIApplication) -> WSGIApplication:
    """Hides the pages under a secret folder. A cookie would also be sent to any other program's port."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given = shift_path_info(environ) or ""
        if not hmac.compare_digest(given.encode(), secret.encode()):
            start_response("404 Not Found", [("Content-Type", "text/plain")])
            return [NOT_HERE]
        return pages(environ | {STATION: station}, start_response)

    return application
