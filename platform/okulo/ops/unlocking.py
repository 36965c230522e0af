"""Serves a page on this computer that asks for the keys' passphrase, without which Okulo can't start."""

import gettext
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Lock, Thread
from urllib.parse import parse_qs

from okulo.common.wording import LANGUAGES, translatable
from okulo.vault.key_folder import KeyFolder

LOCALE = Path(__file__).parents[1] / "locale"
KEY_STORE_EVERY_SECONDS = 20
LONGEST_FORM = 4096
TITLE = translatable("Okulo is locked")
ASKING = translatable("Type the passphrase for the keys, or the key on the recovery sheet. Phones keep their work.")
LABEL = translatable("Passphrase or recovery key")
WRONG = translatable("That is not the passphrase or the recovery key.")
BUTTON = translatable("Unlock")
STARTING = translatable("Okulo is starting")
ONWARD = translatable("If nothing happens, wait a minute and then follow this link.")
STYLE = (
    "body{max-width:26rem;margin:12vh auto;padding:0 1rem;font:16px/1.5 system-ui,sans-serif}"
    "input,button{display:block;box-sizing:border-box;width:100%;margin:.4rem 0 1rem;padding:.6rem;font:inherit}"
    "[role=alert]{color:#a11}"
)
HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
# One guess at a time, since each takes 128 MB.
_guessing = Lock()


def await_passphrase(keys: KeyFolder, port: int, onward: str) -> None:
    """Returns once the keys are open. The page listens on loopback only, and then leads to the address `onward`."""

    class Asking(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, TITLE, self._form())

        do_PUT = do_GET  # noqa: N815 - the library's name

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            form = self.rfile.read(min(int(length), LONGEST_FORM) if length.isdecimal() else 0)
            [typed, *_] = parse_qs(form.decode(errors="replace")).get("passphrase", [""])
            with _guessing:
                is_open = keys.open_with(typed)
            if not is_open:
                self._send(
                    HTTPStatus.SERVICE_UNAVAILABLE, TITLE, f'<p role="alert">{self._say(WRONG)}</p>{self._form()}'
                )
                return
            link = f'<p><a href="{escape(onward)}">{self._say(ONWARD)}</a></p>'
            self._send(HTTPStatus.OK, STARTING, f'<meta http-equiv="refresh" content="10; {escape(onward)}">{link}')
            self.server.shutdown()

        def _form(self) -> str:
            return (
                f'<p>{self._say(ASKING)}</p><form method="post" action="/"><label>{self._say(LABEL)}'
                f'<input type="password" name="passphrase" required autofocus autocomplete="off"></label>'
                f"<button>{self._say(BUTTON)}</button></form>"
            )

        @property
        def _language(self) -> str:
            wanted = [each.strip()[:2] for each in self.headers.get("Accept-Language", "").split(",")]
            return next((code for code in wanted if code in dict(LANGUAGES)), "en")

        def _say(self, sentence: str) -> str:
            return escape(gettext.translation("django", LOCALE, [self._language], fallback=True).gettext(sentence))

        def _send(self, status: HTTPStatus, title: str, body: str) -> None:
            page = (
                f'<!doctype html><html lang="{self._language}"><meta charset="utf-8"><style>{STYLE}</style>'
                f'<meta name="viewport" content="width=device-width"><title>{self._say(title)}</title>'
                f'<body dir="auto"><main><h1>{self._say(title)}</h1>{body}</main>'
            ).encode()
            self.send_response(status)
            for name, value in (HEADERS | {"Content-Length": str(len(page))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_arguments: object, **_options: object) -> None:
            """Logs nothing, since an address may be a password link."""

    with ThreadingHTTPServer(("127.0.0.1", port), Asking) as server:
        print(f"The keys are locked. Unlock them, on this computer, at http://127.0.0.1:{port}/", flush=True)
        is_over = Event()
        Thread(target=_ask_key_store, args=(keys, server, is_over), daemon=True).start()
        server.serve_forever()
        is_over.set()


def _ask_key_store(keys: KeyFolder, server: ThreadingHTTPServer, is_over: Event) -> None:
    """Keeps trying, since Okulo may start at boot and the key store opens only when its user signs in."""
    while not is_over.wait(KEY_STORE_EVERY_SECONDS):
        if keys.open_unattended():
            server.shutdown()
            return
