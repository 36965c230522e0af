"""Keep a process's memory both quick and bounded.

By default, glibc hands each image's memory back to the system and faults it in again.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
MEGABYTE = 2**20
# An ordinary photograph needs less than this, and waits for nobody.
LARGE = 176 * MEGABYTE
_LARGE_WORK = RLock()


def _call_glibc(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None)[function](*arguments)


def _set(option: int, megabytes: int) -> None:
    _call_glibc("mallopt", option, megabytes * MEGABYTE)


def keep_freed_memory() -> None:
    """Have glibc keep freed blocks for the next image, which saves a fifth of a worker's time."""
    _set(M_MMAP_THRESHOLD, 32)
    _set(M_TRIM_THRESHOLD, 96)


@contextmanager
def returning_freed_memory() -> Iterator[None]:
    """Hand freed blocks straight back, during rare work whose gaps would double the process's size."""
    _set(M_MMAP_THRESHOLD, 1)
    try:
        yield
    finally:
        keep_freed_memory()


@contextmanager
def room_for(byte_count: int) -> Iterator[None]:
    """Let one thread at a time do work that needs much memory, so that their peaks don't add up."""
    if byte_count < LARGE:
        yield
        return
    with _LARGE_WORK, returning_freed_memory():
        # Every thread keeps some freed memory for its next image.
        _call_glibc("malloc_trim", 0)
        yield
