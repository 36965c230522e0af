"""Serves the one page that uses plain HTTP, which gives the certificate and says how to trust it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import segno
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from django.template.loader import render_to_string
from django.utils import translation

from okulo.common.wording import LANGUAGES


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def serve_welcome(address: str, port: int, url: str, certificate: x509.Certificate) -> None:
    parts = []
    for language, _name in LANGUAGES:
        with translation.override(language):
            parts.append(render_to_string("capture/trust.html", {"url": url}))
    head = (
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Okulo</title>'
    )
    page = (head + "<hr>".join(parts)).encode()
    der = certificate.public_bytes(serialization.Encoding.DER)

    class Welcome(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path == "/okulo.crt":
                self._send("application/x-x509-ca-cert", der)
            else:
                self._send("text/html", page)

        def _send(self, kind: str, body: bytes) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_arguments: object, **_options: object) -> None:
            """Visits to this page are of no interest."""

    threading.Thread(target=ThreadingHTTPServer((address, port), Welcome).serve_forever, daemon=True).start()


def print_steps(address: str, port: int, certificate: x509.Certificate) -> None:
    url = f"http://{address}:{port}/"
    print(f"On each phone, and in this machine's browser, trust this server once. Scan the code, or open {url}")
    segno.make(url, micro=False).terminal(compact=True)
    print("  1. Download the certificate from that page.")
    print("  2. On Android: Settings > Security > Encryption & credentials > Install a certificate > CA certificate.")
    print(f"  3. Check that the phone shows this SHA-256 fingerprint:\n     {fingerprint(certificate)}")
    print("  4. Scan the phone's enrolment code, from the campaign's Team page.\n")
