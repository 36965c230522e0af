"""Puts a JPEG into a DICOM file as it is.

pydicom takes milliseconds over a data set, and an export has hundreds of thousands that hardly differ. So pydicom
encodes only the elements that recur, once each, and plain text is laid out here (PS3.5, section 7.1.2).
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from pydicom import DataElement, Dataset, uid
from pydicom.datadict import dictionary_VR
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag

PREAMBLE = bytes(128) + b"DICM"
TEXT_TYPES = {"CS", "DA", "DS", "DT", "IS", "LO", "SH", "TM", "UI"}
# The pixel data's tag and open length, and then an empty table of offsets (PS3.5, annex A.4).
PIXELS_START = bytes.fromhex("e07f1000 4f420000 ffffffff feff00e0 00000000")
ITEM = bytes.fromhex("feff00e0")
PIXELS_END = bytes.fromhex("feffdde0 00000000")


@dataclass(frozen=True)
class SnomedCode:
    """Holds a SNOMED CT code and its meaning, as the value of a code sequence."""

    value: str
    meaning: str


def encapsulated_file(values: Mapping[str, object], jpeg: bytes) -> bytes:
    """Gives a file with these elements, which are named by keyword. Several values of one element go in a tuple."""
    meta = _encode_all(
        {
            "FileMetaInformationVersion": b"\0\1",
            "MediaStorageSOPClassUID": values["SOPClassUID"],
            "MediaStorageSOPInstanceUID": values["SOPInstanceUID"],
            "TransferSyntaxUID": uid.JPEGBaseline8Bit,
            "ImplementationClassUID": uid.PYDICOM_IMPLEMENTATION_UID,
        }
    )
    head = [PREAMBLE, _encode("FileMetaInformationGroupLength", len(meta)), meta, _encode_all(values)]
    padding = bytes(len(jpeg) % 2)
    return b"".join([*head, PIXELS_START, ITEM, struct.pack("<I", len(jpeg) + len(padding)), jpeg, padding, PIXELS_END])


def _encode_all(values: Mapping[str, object]) -> bytes:
    return b"".join(_encode(keyword, values[keyword]) for keyword in sorted(values, key=_tag_and_type))


@cache
def _tag_and_type(keyword: str) -> tuple[int, str]:
    return int(Tag(keyword)), dictionary_VR(keyword)


@lru_cache(maxsize=4096)
def _encode(keyword: str, value: object) -> bytes:
    tag, kind = _tag_and_type(keyword)
    if kind in TEXT_TYPES and isinstance(value, str):
        text = value.encode()
        text += (b"\0" if kind == "UI" else b" ") * (len(text) % 2)
        return struct.pack("<HH2sH", tag >> 16, tag & 0xFFFF, kind.encode(), len(text)) + text
    if isinstance(value, SnomedCode):
        item = Dataset()
        item.CodeValue = value.value
        item.CodeMeaning = value.meaning
        item.CodingSchemeDesignator = "SCT"
        value = [item]
    buffer = DicomBytesIO()
    buffer.is_little_endian = True
    buffer.is_implicit_VR = False
    write_data_element(buffer, DataElement(tag, kind, list(value) if isinstance(value, tuple) else value), "utf_8")
    return buffer.getvalue()
