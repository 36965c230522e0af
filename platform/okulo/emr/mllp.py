"""Sends HL7 v2 messages over MLLP, and reads the acknowledgement."""

import socket
import time
from uuid import UUID, uuid4

import httpx
from django.conf import settings

from okulo.common.addresses import resolve
from okulo.common.outbound import LONGEST_ANSWER, TIMEOUT_SECONDS
from okulo.emr import messages, oru
from okulo.emr.messages import Message
from okulo.emr.models import Endpoint
from okulo.emr.report_pdf import pdf_of

START = b"\x0b"
END = b"\x1c\r"
ACCEPTED = {"AA", "CA"}
ANSWER_WITHIN_SECONDS = 30


def send(endpoint: Endpoint, message: Message) -> None:
    pdf = pdf_of(message) if endpoint.with_pdf else None
    _exchange(endpoint, message.id, oru.result_message(endpoint, message, pdf))


def send_test(endpoint: Endpoint) -> None:
    message_id = uuid4()
    _exchange(endpoint, message_id, oru.trial_message(endpoint, message_id))


def _exchange(endpoint: Endpoint, message_id: UUID, text: str) -> None:
    with _connect(endpoint) as connection:
        try:
            connection.settimeout(ANSWER_WITHIN_SECONDS)
            connection.sendall(START + text.encode(errors="replace") + END)
            answer = _read_frame(connection)
        except OSError:
            raise messages.unanswered() from None
    check_acknowledgement(answer.decode(errors="replace"), oru.control_id(message_id))


def _connect(endpoint: Endpoint) -> socket.socket:
    try:
        address = resolve(endpoint.host, endpoint.port, settings.GATEWAY_NETWORKS, uses_tls=endpoint.uses_tls)
        connection = socket.create_connection((address, endpoint.port), TIMEOUT_SECONDS)
        if endpoint.uses_tls:
            return httpx.create_ssl_context().wrap_socket(connection, server_hostname=endpoint.host)
    except OSError as error:
        raise messages.unreachable(error) from None
    return connection


def _read_frame(connection: socket.socket) -> bytes:
    """Reads one frame, and gives up on one that is endless or drips."""
    deadline = time.monotonic() + ANSWER_WITHIN_SECONDS
    received = b""
    while END not in received:
        chunk = connection.recv(4096)
        if not chunk or len(received) > LONGEST_ANSWER or time.monotonic() > deadline:
            raise TimeoutError
        received += chunk
    return received.partition(END)[0].rpartition(START)[2]


def check_acknowledgement(answer: str, control_id: str) -> None:
    """Raises unless an answer accepts this very message."""
    separator = answer[3] if answer.startswith("MSH") and answer[3:] else "|"
    segments = {line[:3]: [*line.split(separator), *[""] * 8] for line in answer.splitlines()}
    if "MSA" not in segments:
        raise messages.unanswered()
    _name, code, about, words, *_rest = segments["MSA"]
    # A receiver that couldn't read a message can't quote its id.
    if about != control_id and (about or code in ACCEPTED):
        raise messages.unanswered()
    if code not in ACCEPTED:
        details = segments.get("ERR", [""] * 9)
        raise messages.refused(" ".join(filter(None, (code, words, details[3], details[8]))))
