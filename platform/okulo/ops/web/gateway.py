"""Runs Django behind Granian's asynchronous interface (RSGI), which can give up on a body where WSGI can't."""

import asyncio
import io
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from granian.rsgi import RSGIProtocolClosed, Scope

from okulo.api.admission import try_again_later
from okulo.api.wire import LARGEST_CAPTURE
from okulo.common.errors import RefusedError
from okulo.ops.web.bodies import Bodies

# Each thread keeps one database connection and lives as long as the process, so this is also the pool's size.
WEB_THREADS = 28
DICOMWEB_ADDRESS = "/api/v1/dicomweb/"
FILE_ADDRESSES = (DICOMWEB_ADDRESS, "/api/v1/captures/", "/api/v1/files/", "/api/v1/camera-files/")
PIECE_BYTES = 65_536

# Granian publishes no type for its asynchronous protocol.
Exchange = Any


class Gateway:
    """Receives each request's body, then hands the request to Django on one of a fixed pool of threads."""

    def __init__(self, django: WSGIHandler) -> None:
        self._django = django
        self._bodies = Bodies()
        self._threads = ThreadPoolExecutor(WEB_THREADS)

    async def __call__(self, scope: Scope, exchange: Exchange) -> None:
        environ = _environ_of(scope)
        # A PACS streams a study without knowing its length.
        is_streamed = environ["PATH_INFO"].startswith(DICOMWEB_ADDRESS) and "CONTENT_LENGTH" not in environ
        length = LARGEST_CAPTURE if is_streamed else _length_to_read(environ)
        with self._bodies.body_of(length) as body, suppress(RSGIProtocolClosed):
            try:
                received = await body.receive(aiter(exchange.reader()), may_be_shorter=is_streamed)
            except RefusedError as error:
                refusal = try_again_later(error)
                exchange.write_bytes(refusal.status_code, list(refusal.items()), refusal.content)
                return
            if is_streamed:
                environ["CONTENT_LENGTH"] = str(received)
            environ["wsgi.input"] = body.content
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(self._threads, self._respond, environ, Reply(exchange, loop))

    def _respond(self, environ: dict[str, Any], reply: Reply) -> None:
        # One thread does it all, since a streamed response goes on using that thread's database connection.
        with closing(self._django(environ, reply.start)) as response:  # type: ignore[arg-type]
            if response.streaming:
                reply.stream(response)
            else:
                reply.send(response.getvalue())


class Reply:
    """Sends one response from the thread that makes it."""

    def __init__(self, exchange: Exchange, loop: asyncio.AbstractEventLoop) -> None:
        self._exchange = exchange
        self._loop = loop

    def start(self, status: str, headers: list[tuple[str, str]]) -> None:
        self._status = int(status[:3])
        self._headers = headers

    def send(self, content: bytes) -> None:
        self._exchange.write_bytes(self._status, self._headers, content)

    def stream(self, chunks: Iterable[bytes]) -> None:
        writer = self._exchange.writer(self._status, self._headers)

        async def write(piece: bytes) -> None:
            await writer.write_bytes(piece)

        try:
            for piece in _in_pieces(chunks):
                asyncio.run_coroutine_threadsafe(write(piece), self._loop).result()
        except Exception:
            # Or half an export would look like a whole one.
            writer.abort()
            raise


def _in_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small chunks, since each write passes between threads."""
    piece = io.BytesIO()
    for chunk in chunks:
        piece.write(chunk)
        if piece.tell() >= PIECE_BYTES:
            yield piece.getvalue()
            piece = io.BytesIO()
    yield piece.getvalue()


def _length_to_read(environ: dict[str, Any]) -> int:
    """Gives 0 for a body that is too large, which Django then refuses by its stated length."""
    stated = environ.get("CONTENT_LENGTH", "")
    is_form_with_files = environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data")
    has_file = is_form_with_files or environ["PATH_INFO"].startswith(FILE_ADDRESSES)
    limit = LARGEST_CAPTURE if has_file else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return int(stated) if stated.isdecimal() and int(stated) <= limit else 0


def _environ_of(scope: Scope) -> dict[str, Any]:
    """Describes a request as WSGI does (PEP 3333)."""
    host, _, port = scope.server.rpartition(":")
    environ: dict[str, Any] = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": _as_wsgi_text(scope.path),
        "QUERY_STRING": _as_wsgi_text(scope.query_string),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope.headers.items():
        # With an underscore, a client's header could pass for the proxy's.
        if "_" in name:
            continue
        key = name.upper().replace("-", "_")
        if key not in {"CONTENT_LENGTH", "CONTENT_TYPE"}:
            key = f"HTTP_{key}"
        # HTTP/2 sends each cookie as a header of its own.
        separator = "; " if name == "cookie" else ","
        text = _as_wsgi_text(value)
        environ[key] = environ[key] + separator + text if key in environ else text
    if scope.authority:
        environ["HTTP_HOST"] = scope.authority
    return environ


def _as_wsgi_text(text: str) -> str:
    """Returns a character for each byte of the text."""
    return text.encode().decode("latin-1")
