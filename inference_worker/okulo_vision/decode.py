"""Turn a file into pages of upright 8-bit sRGB, judging its format by content alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import UnidentifiedImageError

from okulo_vision.heap import room_for
from okulo_vision.heidelberg import VolPages
from okulo_vision.jpeg_header import is_whole
from okulo_vision.photo import Photo, Pixels, Side, UnreadableImageError, check_byte_count, check_memory
from okulo_vision.picture import Pages, Picture, photo_of
from okulo_vision.raster import RasterPages
from okulo_vision.wording import translatable

START_OF_JPEG = b"\xff\xd8"
# A file is in memory this many times over while it is parsed, or sealed and sent.
COPIES_OF_A_FILE = 4
A_PDF = translatable("The file is a PDF document, not a photograph.")
NO_IMAGE = translatable("The file is not a readable image. Use JPEG, PNG, TIFF, WebP, BMP, HEIC or DICOM.")
DAMAGED = translatable("The image is damaged or cut short. Copy or take it again.")
AN_E2E = translatable("Heidelberg E2E files can't be read. Export the scans as DICOM, VOL or images.")
FROM_TOPCON = translatable("Topcon FDA and FDS files can't be read. Export the scans as DICOM or images.")
# Why a file that begins in each of these ways is refused.
NOT_READ = {b"%PDF": A_PDF, b"CMDb": AN_E2E, b"E2EMultipleVolumeFile": AN_E2E, b"FOCT": FROM_TOPCON}


@dataclass(frozen=True)
class ImageFile:
    """Stands for an open file, and decodes its pages on request. A bad page raises `UnreadableImageError`."""

    _pages: Pages

    @property
    def page_count(self) -> int:
        return self._pages.count

    def photo(self, page: int = 0, at_least: int | None = None) -> Photo:
        """Decode a page for analysis.

        With `at_least`, a JPEG is decoded at the smallest scale that keeps both sides that long.
        """
        with _explaining_failure():
            return photo_of(self._pages, page, at_least)

    def picture(self, page: int = 0) -> Picture:
        """Decode a page at the size that is kept."""
        with _explaining_failure():
            return self._pages.picture(page, None)

    def scans(self) -> list[Pixels]:
        """Decode all B-scans, where the file says that it is OCT."""
        with _explaining_failure():
            return self._pages.scans()


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except UnreadableImageError, MemoryError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(NO_IMAGE) from error
    except Exception as error:  # Decoders raise almost any type on damaged input.
        raise UnreadableImageError(DAMAGED) from error


@contextmanager
def _explaining_os_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableImageError(f"The file can't be opened: {error.strerror}.") from error


def read_file(path: Path) -> bytes:
    with _explaining_os_error():
        check_byte_count(path.stat().st_size)
        return path.read_bytes()


@contextmanager
def room_for_file(path: Path) -> Iterator[None]:
    """Wait until no other thread holds a large file, if this is one."""
    with _explaining_os_error():
        size = path.stat().st_size
    with room_for(COPIES_OF_A_FILE * size):
        yield


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def is_vol(data: bytes) -> bool:
    return data.startswith(b"HSF-OCT")


@contextmanager
def open_image(data: bytes) -> Iterator[ImageFile]:
    """Check a file's headers against the limits. Threads take turns to have a large one open."""
    check_byte_count(len(data))
    for opening, refusal in NOT_READ.items():
        if data.startswith(opening) and not is_dicom(data):
            raise UnreadableImageError(refusal)
    with room_for(COPIES_OF_A_FILE * len(data)):
        with _explaining_failure():
            pages = _read_headers(data)
        check_memory(pages.memory)
        with room_for(pages.memory):
            yield ImageFile(pages)


def _read_headers(data: bytes) -> Pages:
    if is_vol(data):
        return VolPages(data)
    if not is_dicom(data):
        return RasterPages(data)
    from okulo_vision.dicom import DicomPages  # noqa: PLC0415 - pydicom is slow to import

    return DicomPages(data)


def page_count(data: bytes) -> int:
    """Count the pictures in a file, without its thumbnails. A DICOM OCT volume is one."""
    with open_image(data) as file:
        return file.page_count


def decode(data: bytes, at_least: int | None = None, page: int = 0) -> Photo:
    """Decode one page of a file, the first unless another is given."""
    with open_image(data) as file:
        return file.photo(page, at_least)


def check_readable(data: bytes) -> Side | None:
    """Check that every page can be decoded, and give the eye if the file states it."""
    with open_image(data) as file:
        if file.page_count == 1 and data.startswith(START_OF_JPEG) and not is_dicom(data) and is_whole(data):
            return None
        eyes = [file.photo(page, at_least=1).eye for page in range(file.page_count)]
        return eyes[0]
