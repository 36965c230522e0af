"""glibc hands each image's memory back to the system and faults it in again, at a fifth of a worker's time."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# The first is the most that glibc allows.
LARGEST_BLOCK_KEPT = 32 * 2**20
MOST_KEPT = 96 * 2**20


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK_KEPT)
        mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
