"""Reads whose eye an image shows, and when, from its DICOM or EXIF header. It decodes no pixels."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import BinaryIO

from PIL import ExifTags, Image

from okulo_vision.decode import is_dicom
from okulo_vision.photo import MAX_BYTES
from okulo_vision.raster import FORMATS

# What cameras and anonymisers write where nobody typed a record number.
NOBODY = re.compile(
    r"[\W_0]*|anon\w*|unknown|none|null|n/?a|no[\W_]?id|default|test|temp|patient[\W_]?(?:id)?", re.IGNORECASE
)
# A camera whose battery has run flat starts again in this year, or an earlier one.
RESET_YEAR = 2000
# A later year, such as 9999, stands for no date.
LATEST_YEAR = 2099
# Enough for the DICOM preamble and the transfer syntax.
OPENING_BYTES = 2048
NOON = time(12)


@dataclass(frozen=True)
class Header:
    """Holds what a file says of itself. Only DICOM names a person and a side."""

    is_dicom: bool = False
    reference: str | None = None
    eye: str | None = None
    # By the camera's clock, which knows no time zone.
    taken_at: datetime | None = None


def read_header(file: BinaryIO) -> Header:
    """Reads a header. A damaged one says nothing, and decoding the file tells what is wrong with it."""
    with suppress(Exception):  # Parsers raise almost any type on damaged input.
        opening = file.read(OPENING_BYTES)
        file.seek(0)
        return _read_dicom(file, opening) if is_dicom(opening) else _read_exif(file)
    return Header()


def _read_dicom(file: BinaryIO, opening: bytes) -> Header:
    import pydicom  # noqa: PLC0415 - it is slow to import

    from okulo_vision.dicom import check_inflated_size, side_in  # noqa: PLC0415

    if pydicom.uid.DeflatedExplicitVRLittleEndian.encode() in opening:
        check_inflated_size(file.read(MAX_BYTES))
        file.seek(0)
    dataset = pydicom.dcmread(file, stop_before_pixels=True)
    reference = str(dataset.get("PatientID") or "").strip()
    moments = (
        _moment(dataset.get("StudyDate"), dataset.get("StudyTime")),
        _moment(dataset.get("AcquisitionDateTime")),
        _moment(dataset.get("AcquisitionDate"), dataset.get("AcquisitionTime")),
        _moment(dataset.get("ContentDate"), dataset.get("ContentTime")),
    )
    return Header(
        is_dicom=True,
        reference=None if NOBODY.fullmatch(reference) else reference,
        eye=side_in(dataset),
        taken_at=next(filter(None, moments), None),
    )


def _read_exif(file: BinaryIO) -> Header:
    image = Image.open(file, formats=FORMATS)
    # A PNG's own method would decode the picture, to look for a header after it.
    tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
    return Header(taken_at=_moment(tags.get(ExifTags.Base.DateTimeOriginal)))


def _moment(day: object, clock: object = None) -> datetime | None:
    """Reads a date and time whose digits run from the year to the second, however they are punctuated."""
    digits = re.sub(r"\D", "", f"{day}{clock or ''}") if day else ""
    try:
        taken_on = date(int(digits[:4]), int(digits[4:6]), int(digits[6:8]))
    except ValueError:
        return None
    taken_at = NOON
    with suppress(ValueError):
        taken_at = time(int(digits[8:10]), int(digits[10:12]), int(digits[12:14] or 0))
    return datetime.combine(taken_on, taken_at) if RESET_YEAR < taken_on.year <= LATEST_YEAR else None
