"""Receives request bodies whole before Django sees them, so that a slow or stalled sender holds no thread."""

import asyncio
import io
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from granian.rsgi import RSGIReadError

from okulo.api.wire import LARGEST_CAPTURE
from okulo.common.errors import Refusal, RefusedError

SILENT_SECONDS = 30
LARGEST_FORM = 65_536
LARGEST_PHOTOGRAPH = 16_000_000
CUT_SHORT = "The upload was cut short. Send it again."


@dataclass
class Allowance:
    """Limits the memory that bodies of up to one size may take together. Only bytes that have arrived count."""

    largest_body: int
    free_bytes: int


class Bodies:
    """Tracks the bodies in one process. Each size has its own allowance, so large files never keep a form out."""

    def __init__(self) -> None:
        self.allowances = (
            Allowance(LARGEST_FORM, free_bytes=32_000_000),
            Allowance(LARGEST_PHOTOGRAPH, free_bytes=200_000_000),
            Allowance(LARGEST_CAPTURE, free_bytes=300_000_000),
        )

    @contextmanager
    def body_of(self, length: int) -> Iterator[Body]:
        """Gives an empty body, whose memory counts until the request has been answered."""
        body = Body(length, next(each for each in self.allowances if length <= each.largest_body))
        try:
            yield body
        finally:
            body.discard()


class ReadOnce(io.BytesIO):
    """Frees its memory once it has been read to the end, since Django then has a copy."""

    def read(self, size: int | None = -1, /) -> bytes:
        content = super().read(size)
        if super().read(1):
            self.seek(-1, io.SEEK_CUR)
        else:
            self.truncate(0)
        return content


class Body:
    """Holds one request's body, and counts its bytes against an allowance."""

    def __init__(self, length: int, allowance: Allowance) -> None:
        self.content = ReadOnce()
        self._length = length
        self._allowance = allowance
        self._bytes_held = 0

    async def receive(self, chunks: AsyncIterator[bytes], *, may_be_shorter: bool = False) -> int:
        """Reads the whole body and gives its length, or raises a refusal that tells the sender to try again."""
        received = 0
        fits = True
        while received < self._length or may_be_shorter:
            chunk = await _next_chunk(chunks)
            if chunk is None and may_be_shorter:
                break
            if chunk is None:
                raise RefusedError(Refusal.unavailable, CUT_SHORT)
            received += len(chunk)
            if may_be_shorter and received > self._length:
                raise RefusedError(Refusal.too_large)
            fits = fits and len(chunk) <= self._allowance.free_bytes
            if fits:
                self._keep(chunk)
            else:
                # The rest is still read, since a client that is sending wouldn't hear the refusal.
                self.discard()
        if not fits:
            raise RefusedError(Refusal.busy)
        self.content.seek(0)
        return received

    def _keep(self, chunk: bytes) -> None:
        self.content.write(chunk)
        self._bytes_held += len(chunk)
        self._allowance.free_bytes -= len(chunk)

    def discard(self) -> None:
        self.content.close()
        self._allowance.free_bytes += self._bytes_held
        self._bytes_held = 0


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes | None:
    """Gives None at the body's end."""
    try:
        async with asyncio.timeout(SILENT_SECONDS):
            return await anext(chunks, None)
    except (TimeoutError, RSGIReadError) as error:
        raise RefusedError(Refusal.unavailable, CUT_SHORT) from error
