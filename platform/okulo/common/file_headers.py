"""Reads whose eye an image shows, and when, from its DICOM or EXIF header. It decodes no pixels."""

import io
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, BinaryIO, Self

from PIL import ExifTags, Image

from okulo_vision import heidelberg
from okulo_vision.decode import is_dicom, is_vol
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
LONGEST_TEXT = 200
SEXES = {"F": "female", "M": "male"}
# What cameras write where nobody typed a date of birth.
NO_BIRTHDAYS = {date(1900, 1, 1), date(1970, 1, 1)}


@dataclass(frozen=True)
class Header:
    """Holds what a file says of itself. Only DICOM and a scanner's own export name a person and a side."""

    is_dicom: bool = False
    reference: str | None = None
    eye: str | None = None
    # By the camera's clock, which knows no time zone.
    taken_at: datetime | None = None
    patient_name: str | None = None
    born_on: date | None = None
    sex: str | None = None
    # Width and height, in pixels.
    size: tuple[int, int] | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuilds a header that was kept as JSON, which has neither dates nor tuples."""
        parsers: dict[str, Callable[[Any], Any]] = {
            "taken_at": datetime.fromisoformat,
            "born_on": date.fromisoformat,
            "size": tuple,
        }
        parsed = {name: parse(stored[name]) for name, parse in parsers.items() if stored.get(name)}
        return cls(**{**stored, **parsed})

    def identity(self, reference: str | None, patient_name: str | None) -> dict[str, str]:
        """Gives a person's details as the register holds them. Those that are given overrule the header's."""
        details = {"reference": reference or self.reference, "name": patient_name or self.patient_name}
        if details["name"]:
            details |= {"date_of_birth": str(self.born_on or ""), "sex": self.sex}
        return {name: value for name, value in details.items() if value}


def read_header(file: BinaryIO) -> Header:
    """Reads a header. A damaged one says nothing, and decoding the file tells what is wrong with it."""
    with suppress(Exception):  # Parsers raise almost any type on damaged input.
        opening = file.read(OPENING_BYTES)
        file.seek(0)
        if is_vol(opening):
            return _read_vol(opening)
        return _read_dicom(file, opening) if is_dicom(opening) else _read_exif(file)
    return Header()


def _read_dicom(file: BinaryIO, opening: bytes) -> Header:
    import pydicom  # noqa: PLC0415 - it is slow to import

    from okulo_vision.dicom import check_inflated_size, side_in  # noqa: PLC0415

    if pydicom.uid.DeflatedExplicitVRLittleEndian.encode() in opening:
        check_inflated_size(file.read(MAX_BYTES))
        file.seek(0)
    dataset = pydicom.dcmread(file, stop_before_pixels=True)
    reference = _text(dataset.get("PatientID"))
    moments = (
        _moment(dataset.get("StudyDate"), dataset.get("StudyTime")),
        _moment(dataset.get("AcquisitionDateTime")),
        _moment(dataset.get("AcquisitionDate"), dataset.get("AcquisitionTime")),
        _moment(dataset.get("ContentDate"), dataset.get("ContentTime")),
    )
    taken_at = next(filter(None, moments), None)
    return Header(
        is_dicom=True,
        reference=None if NOBODY.fullmatch(reference) else reference,
        eye=side_in(dataset),
        taken_at=taken_at,
        patient_name=_person_name(_text(dataset.get("PatientName"))),
        born_on=_birthday(_text(dataset.get("PatientBirthDate")), taken_at),
        sex=SEXES.get(_text(dataset.get("PatientSex"))),
        size=(int(dataset.Columns), int(dataset.Rows)) if dataset.get("Columns") and dataset.get("Rows") else None,
    )


def _read_vol(opening: bytes) -> Header:
    stated = heidelberg.read_vol_header(opening)
    reference = _text(stated.patient_id)
    return Header(
        reference=None if NOBODY.fullmatch(reference) else reference,
        eye=heidelberg.SIDES.get(stated.scan_position),
        taken_at=_moment(stated.exam_time),
    )


def _text(value: object) -> str:
    return "".join(filter(str.isprintable, str(value or ""))).strip()[:LONGEST_TEXT]


def _person_name(stored: str) -> str | None:
    """Turns DICOM's FAMILY^GIVEN^MIDDLE into a name as it is spoken. A number or a placeholder is no name."""
    spelling = next(filter(None, stored.split("=")), "")
    family, *given = spelling.split("^")[:3]
    words = " ".join([*given, family]).split()
    is_name = any(not NOBODY.fullmatch(word) and not re.search(r"\d", word) for word in words)
    return " ".join(words) if is_name else None


def _birthday(stored: str, taken_at: datetime | None) -> date | None:
    try:
        born_on = date.fromisoformat(stored)
    except ValueError:
        return None
    return None if born_on in NO_BIRTHDAYS or (taken_at and born_on >= taken_at.date()) else born_on


def _read_exif(file: BinaryIO) -> Header:
    image = Image.open(file, formats=FORMATS)
    # A PNG's own method would decode the picture, to look for a header after it.
    return Header(taken_at=_moment_in(Image.Image.getexif(image)), size=image.size)


def read_opening(opening: bytes) -> Header:
    """Reads what it can of a header from the first few kilobytes of a file."""
    if is_dicom(opening) or is_vol(opening):
        return read_header(io.BytesIO(opening))
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # Pillow warns that the rest is missing.
        exif = Image.Exif()
        exif.load(opening[opening.index(b"Exif\0\0") :])
        return Header(taken_at=_moment_in(exif))
    return Header()


def _moment_in(exif: Image.Exif) -> datetime | None:
    return _moment(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal))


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
