"""What the web server does with slow senders, large bodies and bursts."""

import asyncio
import json
import socket
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import pytest

from okulo.api.wire import LARGEST_CAPTURE, SEALED_TYPE
from okulo.common.errors import RefusedError
from okulo.ops.web.bodies import Bodies
from okulo.ops.web.gateway import WEB_THREADS
from okulo.vault import envelope
from tests.deployment import Deployment

SILENT_SECONDS = 2
# Shortens the wait for a stalled body, and adds a download that fails part way.
CUSTOMISED = f"""
import sys
if "--multiprocessing-fork" in sys.argv:
    from okulo.ops.web import bodies
    bodies.SILENT_SECONDS = {SILENT_SECONDS}
    from django.core.handlers.wsgi import WSGIHandler
    from django.http import StreamingHttpResponse
    respond = WSGIHandler.get_response
    def get_response(self, request):
        if request.path == "/broken/":
            return StreamingHttpResponse(bytes(100_000 // left) for left in (1, 1, 0))
        return respond(self, request)
    WSGIHandler.get_response = get_response
"""


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "sitecustomize.py").write_text(CUSTOMISED)
    with Deployment(folder) as deployment:
        deployment.env["PYTHONPATH"] = str(folder)
        yield deployment.start()


@pytest.fixture
def phone(system):
    with httpx.Client(
        base_url=system.url, headers={"Authorization": f"Bearer {system.demo['device_token']}"}
    ) as client:
        yield client


def begin_sending(system, request, content_type, length, sent):
    connection = socket.create_connection(("127.0.0.1", system.port), timeout=60)
    head = (
        f"{request} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {system.demo['device_token']}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n"
    )
    connection.sendall(head.encode() + bytes(sent))
    return connection


def answer_until_closed(connection):
    with connection, connection.makefile("rb") as file:
        return file.read()


def test_stalled_bodies_hold_up_nobody_and_are_told_to_try_again(system, phone):
    stalled = []
    for _ in range(2 * WEB_THREADS):
        stalled.append(begin_sending(system, f"PUT /api/v1/captures/{uuid.uuid4()}/", SEALED_TYPE, 10**8, 20_000))
        stalled.append(begin_sending(system, "POST /sign-in/", "application/x-www-form-urlencoded", 200, 100))
    assert phone.get("/api/v1/device/").status_code == 200
    assert phone.get("/sign-in/").status_code == 200
    for answer in map(answer_until_closed, stalled):
        assert answer.startswith(b"HTTP/1.1 503")
        assert b"retry-after" in answer


def test_a_slow_upload_that_keeps_moving_succeeds(phone):
    visit = str(uuid.uuid4())
    key = envelope.public_key(bytes.fromhex(phone.get("/api/v1/device/").json()["public_key"]))
    document = {"participant": visit, "consent": "given", "captured_at": str(datetime.now(UTC))}
    sealed = envelope.seal(json.dumps(document).encode() + b"\n", key, f"visit/{visit}")

    def slowly():
        for start in range(0, len(sealed), 30):
            time.sleep(SILENT_SECONDS / 5)
            yield sealed[start : start + 30]

    headers = {"Content-Length": str(len(sealed))}
    assert phone.put(f"/api/v1/visits/{visit}/", content=slowly(), headers=headers).status_code == 201


@pytest.mark.parametrize(
    ("request_line", "content_type", "length"),
    [
        (f"PUT /api/v1/files/{uuid.UUID(int=1)}/", SEALED_TYPE, LARGEST_CAPTURE + 1),
        (f"PUT /api/v1/visits/{uuid.UUID(int=1)}/", SEALED_TYPE, 10**7),
        ("POST /sign-in/", "multipart/form-data; boundary=x", LARGEST_CAPTURE + 1),
    ],
)
def test_a_body_that_is_too_large_is_refused_before_it_is_sent(system, request_line, content_type, length):
    assert answer_until_closed(begin_sending(system, request_line, content_type, length, 0)).startswith(b"HTTP/1.1 413")


def test_an_address_with_unescaped_arabic_is_served(system):
    with begin_sending(system, "GET /sign-in/?next=/عين/", "text/plain", 0, 0) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_download_that_fails_part_way_does_not_pass_for_whole(phone):
    with pytest.raises(httpx.TransportError):
        phone.get("/broken/")


def test_large_bodies_share_a_bounded_memory_and_keep_no_small_one_out():
    def receive(body, megabytes):
        async def chunks():
            for _ in range(megabytes):
                yield bytes(10**6)

        # Playwright may have a loop running in this thread.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, body.receive(chunks())).result()

    bodies = Bodies()
    with bodies.body_of(250 * 10**6) as first:
        receive(first, 250)
        with bodies.body_of(60 * 10**6) as second, pytest.raises(RefusedError, match="busy"):
            receive(second, 60)
        with bodies.body_of(10**6) as photograph:
            receive(photograph, 1)
    with bodies.body_of(60 * 10**6) as second:
        receive(second, 60)
        assert len(second.content.read()) == 60 * 10**6


def test_bursts_reuse_one_bounded_set_of_database_connections(tmp_path, postgres):
    def burst():
        with httpx.Client() as client, ThreadPoolExecutor(80) as pool:
            assert all(each.is_success for each in pool.map(client.get, [f"{system.url}/healthz"] * 240))
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        return {pid for [pid] in system.query(f"SELECT pid FROM pg_stat_activity WHERE {others}")}

    with Deployment(tmp_path, postgres) as system:
        system.make_tables()
        system.spawn("web", "serve", f"--port={system.port}")
        system.await_health()
        assert 1 < len(burst() | burst()) <= WEB_THREADS
