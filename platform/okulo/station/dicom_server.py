"""Answers a camera's C-ECHO, C-STORE and worklist C-FIND."""

import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from socketserver import TCPServer
from threading import Thread
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, _config, evt, sop_class
from pynetdicom.events import Event
from pynetdicom.transport import ThreadedAssociationServer

from okulo.common.dicom_classes import IMAGE_CLASSES
from okulo.station import worklist
from okulo.station.cameras import Camera, Cameras, address_of
from okulo.station.worklist import Item
from okulo_vision.dicom import READABLE_SYNTAXES
from okulo_vision.photo import UnreadableImageError

logger = logging.getLogger(__name__)

TITLE = "OKULO"
# The statuses of DICOM PS3.4, tables B.2-1 and K.4-1.
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
PENDING = 0xFF00
CANCELLED = 0xFE00
# PS3.8, table 9-21: rejected for good, by the user of the service, since the calling title is unknown.
UNKNOWN_CALLER = (1, 1, 3)
LONGEST_COMMENT = 64
LARGEST_PDU = 2**20
MOST_ASSOCIATIONS = 32
# Some cameras hold one association open from the first eye to the second.
IDLE_SECONDS = 900
MOST_REFUSALS_KEPT = 5

# Otherwise pynetdicom would describe each message to the log, with the patient's name.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = False
_config.LOG_RESPONSE_IDENTIFIERS = False


class _Listener(ThreadedAssociationServer):
    """Hangs up on an unlisted address before reading anything from it."""

    request_queue_size = MOST_ASSOCIATIONS

    def __init__(self, *arguments: Any, admits: Callable[[str], bool], **options: Any) -> None:  # noqa: ANN401
        self._admits = admits
        super().__init__(*arguments, **options)

    def verify_request(self, request: Any, client_address: Any) -> bool:  # noqa: ANN401
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._admits(client_address[0])


class DicomServer:
    """Listens from the moment that it is made. `store` must make a file safe before it returns, or raise OSError."""

    def __init__(
        self,
        address: tuple[str, int],
        cameras: Cameras,
        store: Callable[[bytes, Camera], object],
        items: Callable[[], Sequence[Item]],
    ) -> None:
        # The latest callers that were turned away, as `--allow` would name them.
        self.refused: tuple[str, ...] = ()
        self._cameras = cameras
        self._store = store
        self._items = items
        self._entity = _application_entity()
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, _read_in_large_pieces),
            (evt.EVT_REQUESTED, self._on_request),
            (evt.EVT_C_STORE, self._on_store),
            (evt.EVT_C_FIND, self._on_find),
        ]
        self._listener = self._entity.make_server(
            address, evt_handlers=handlers, server_class=_Listener, admits=self._admits
        )
        self.port: int = self._listener.server_address[1]
        Thread(target=self._listener.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        # pynetdicom's own `shutdown` is only for the servers that it started.
        TCPServer.shutdown(self._listener)
        self._listener.server_close()
        self._entity.shutdown()

    def _admits(self, address: str) -> bool:
        is_admitted = self._cameras.admits(address_of(address))
        if not is_admitted:
            self._note_refusal(str(address_of(address)))
        return is_admitted

    def _note_refusal(self, caller: str) -> None:
        if caller not in self.refused:
            logger.warning("Refused a call from %s. If that is a camera, list it with --allow.", caller)
            self.refused = (*self.refused, caller)[-MOST_REFUSALS_KEPT:]

    def _caller(self, event: Event) -> Camera | None:
        requestor = event.assoc.requestor
        return self._cameras.calling(address_of(requestor.address), _request(event).calling_ae_title)

    def _on_request(self, event: Event) -> None:
        request = _request(event)
        if self._caller(event) is None:
            self._note_refusal(f"{request.calling_ae_title}@{event.assoc.requestor.address}")
            event.assoc.acse.send_reject(*UNKNOWN_CALLER)
            event.assoc.kill()
            return
        # The camera's first choice is taken. Our own might have it compress with loss, or convert what it can't.
        for context in request.presentation_context_definition_list:
            readable = [each for each in context.transfer_syntax if each in READABLE_SYNTAXES]
            context.transfer_syntax = readable[:1] or context.transfer_syntax

    def _on_store(self, event: Event) -> int | Dataset:
        camera = self._caller(event)
        if camera is None:
            return CANNOT_UNDERSTAND
        try:
            self._store(event.encoded_dataset(), camera)
        except UnreadableImageError as error:
            return _failure(CANNOT_UNDERSTAND, str(error))
        except OSError:
            return _failure(OUT_OF_RESOURCES, "The station's disk is full. Keep this and send it again.")
        return SUCCESS

    def _on_find(self, event: Event) -> Iterator[tuple[int, Dataset | None]]:
        if self._caller(event) is None:
            yield CANNOT_UNDERSTAND, None
            return
        for answer in worklist.answers(event.identifier, self._items(), _request(event).calling_ae_title):
            if event.is_cancelled:
                yield CANCELLED, None
                return
            yield PENDING, answer


def _read_in_large_pieces(event: Event) -> None:
    """Replaces pynetdicom's reading of 4 KB at a time, each of which waits for its turn among the other threads."""
    connection: Any = event.assoc.dul.socket

    def receive(length: int) -> bytearray:
        received = bytearray()
        while len(received) < length and (piece := connection.socket.recv(min(length - len(received), LARGEST_PDU))):
            received += piece
        return received

    connection.recv = receive


def _request(event: Event) -> Any:  # noqa: ANN401 - pynetdicom types it as optional
    return event.assoc.requestor.primitive


def _application_entity() -> AE:
    entity = AE(TITLE)
    entity.require_called_aet = True
    entity.maximum_pdu_size = LARGEST_PDU
    entity.maximum_associations = MOST_ASSOCIATIONS
    entity.network_timeout = IDLE_SECONDS
    for each in (sop_class.Verification, sop_class.ModalityWorklistInformationFind):  # type: ignore[attr-defined]
        entity.add_supported_context(each, list(uid.UncompressedTransferSyntaxes))
    for each in IMAGE_CLASSES:
        entity.add_supported_context(each, list(READABLE_SYNTAXES))
    return entity


def _failure(status: int, comment: str) -> Dataset:
    logger.warning("Refused an image from a camera. %s", comment)
    answer = Dataset()
    answer.Status = status
    answer.ErrorComment = comment[:LONGEST_COMMENT]
    return answer
