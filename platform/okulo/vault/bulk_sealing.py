"""Seals many values in a second process, since each takes a key exchange and a large import has 200,000."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from okulo.vault import envelope

# What is to be sealed, and as what.
type Batch = Sequence[tuple[bytes, str]]


def seal_batch(batch: Batch, point: bytes) -> list[bytes]:
    key = envelope.public_key(point)
    return [envelope.seal(content, key, context) for content, context in batch]


def seal_ahead(batches: Iterable[tuple[Batch, bytes]]) -> Iterator[list[bytes]]:
    """Yields each batch, sealed to its key. The next is sealed while the caller stores this one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.map(_seal, batches, buffersize=2)


def _seal(job: tuple[Batch, bytes]) -> list[bytes]:
    return seal_batch(*job)
