"""Read what a JPEG or JPEG-LS stream says of itself. Pillow opens only the 8-bit lossy kinds."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

START_OF_SCAN = b"\xff\xda"
END_OF_IMAGE = b"\xff\xd9"
# The markers that start a frame, for each process of JPEG and for JPEG-LS.
FRAME_MARKERS = {0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB, 0xF7}
LOSSLESS_MARKERS = {0xC3, 0xCB, 0xF7}
JFIF = b"JFIF\0"
ADOBE = b"Adobe"
ADOBE_TRANSFORM_AT = 11
ICC_PROFILE = b"ICC_PROFILE\0"


class JpegHeader(NamedTuple):
    """Holds what a stream says of its size and colour."""

    size: tuple[int, int]
    components: int
    # Whether the components are YCbCr rather than RGB, or None if the stream doesn't say.
    is_ycbcr: bool | None
    profile: bytes


def is_whole(stream: bytes) -> bool:
    """Tell whether the last scan is closed. A decoder would fill the rest of the picture with grey."""
    return stream.rfind(END_OF_IMAGE) > stream.rfind(START_OF_SCAN)


def read_jpeg_header(stream: bytes) -> JpegHeader:
    segments = list(_segments(stream))
    [(process, frame)] = [(marker, body) for marker, body in segments if marker in FRAME_MARKERS]
    height, width, components = struct.unpack_from(">xHHB", frame)
    names = frame[6::3]
    sampling = frame[7::3]
    bodies = [body for _, body in segments]
    transforms = [
        body[ADOBE_TRANSFORM_AT] for body in bodies if body.startswith(ADOBE) and len(body) > ADOBE_TRANSFORM_AT
    ]
    is_ycbcr = None
    if names.upper() == b"RGB":
        is_ycbcr = False
    elif transforms:
        is_ycbcr = transforms[0] != 0
    elif len(set(sampling)) > 1:
        is_ycbcr = True
    elif process not in LOSSLESS_MARKERS and any(body.startswith(JFIF) for body in bodies):
        # Lossless encoders write this marker over RGB too.
        is_ycbcr = True
    # Each part of a profile begins with its number, and how many there are.
    parts = sorted(body.removeprefix(ICC_PROFILE) for body in bodies if body.startswith(ICC_PROFILE))
    return JpegHeader((width, height), components, is_ycbcr, b"".join(part[2:] for part in parts))


def _segments(stream: bytes) -> Iterator[tuple[int, bytes]]:
    at = 2
    while not stream.startswith(START_OF_SCAN, at):
        # Padding may come before any marker.
        if stream[at] != 0xFF or stream[at + 1] == 0xFF:
            at += 1
            continue
        marker, length = struct.unpack_from(">xBH", stream, at)
        yield marker, stream[at + 4 : at + 2 + length]
        at += 2 + length
