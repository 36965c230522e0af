"""Reads a DICOMweb STOW-RS request and writes its answer, as section 10.5 of DICOM PS3.18 lays them out."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from enum import IntEnum
from http import HTTPStatus
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

from django.http import HttpResponse

from okulo.common.errors import Refusal, RefusedError
from okulo_vision.decode import is_dicom

if TYPE_CHECKING:
    from pydicom import Dataset

MOST_INSTANCES = 200
DICOM = "application/dicom"
XML = "application/dicom+xml"
JSON = "application/dicom+json"
NOT_MULTIPART = 'Send multipart/related; type="application/dicom".'


class Failure(IntEnum):
    """Why an instance was not stored, by table I.2-2 of PS3.18."""

    CLASS_NOT_SUPPORTED = 0x0122
    OF_ANOTHER_STUDY = 0xC409
    CANNOT_UNDERSTAND = 0xC000


@dataclass(frozen=True)
class Instance:
    """One DICOM file of a request. Its ids are empty if it can't be read."""

    content: bytes
    class_uid: str = ""
    uid: str = ""
    study_uid: str = ""

    @classmethod
    def read(cls, content: bytes) -> Instance:
        import pydicom  # noqa: PLC0415 - it is slow to import

        from okulo_vision.dicom import check_inflated_size  # noqa: PLC0415

        with suppress(Exception):  # Parsers raise almost any type on damaged input.
            if is_dicom(content):
                check_inflated_size(content)
                dataset = pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True)
                names = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID")
                return cls(content, *(str(dataset.get(name, ""))[:64] for name in names))
        return cls(content)


def boundary_in(content_type: str) -> bytes:
    """Gives what separates a request's parts, and refuses a request that doesn't hold whole DICOM files."""
    header = Message()
    header["Content-Type"] = content_type
    boundary = header.get_boundary()
    kind = str(header.get_param("type", DICOM)).lower()
    if header.get_content_type() != "multipart/related" or kind != DICOM or not boundary:
        error = RefusedError(Refusal.invalid, NOT_MULTIPART)
        error.status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE
        raise error
    return boundary.encode(errors="replace")


def parts_of(body: bytes, boundary: bytes) -> list[bytes]:
    """Splits a multipart body. The standard library's parser reads by the line, which is slow on images."""
    pieces = (b"\r\n" + body).split(b"\r\n--" + boundary, MOST_INSTANCES + 1)
    parts = pieces[1:-1]
    if not pieces[-1].startswith(b"--") and len(parts) == MOST_INSTANCES:
        raise RefusedError(Refusal.too_large, f"Send at most {MOST_INSTANCES} instances in one request.")
    if not parts or not pieces[-1].startswith(b"--"):
        raise RefusedError(Refusal.invalid, "The body holds no part, or was cut short.")
    return [part.partition(b"\r\n\r\n")[2] for part in parts]


def answer(outcomes: Sequence[tuple[Instance, Failure | None]], accepted: str) -> HttpResponse:
    """Says which instances were stored. The status is 200 for all of them, 202 for some, and 409 for none."""
    from pydicom import Dataset  # noqa: PLC0415

    report = Dataset()
    # Okulo gives no images back by DICOMweb.
    report.RetrieveURL = ""
    stored = [_reference(instance, None) for instance, failure in outcomes if not failure]
    failed = [_reference(instance, failure) for instance, failure in outcomes if failure]
    if failed:
        report.FailedSOPSequence = failed
    report.ReferencedSOPSequence = stored
    status = HTTPStatus.OK if not failed else HTTPStatus.ACCEPTED if stored else HTTPStatus.CONFLICT
    if XML in accepted and JSON not in accepted:
        root = Element("NativeDicomModel", xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM")
        return HttpResponse(tostring(_as_xml(report, root), "utf-8", xml_declaration=True), XML, status)
    return HttpResponse(report.to_json(), JSON, status)


def _reference(instance: Instance, failure: Failure | None) -> Dataset:
    from pydicom import Dataset  # noqa: PLC0415

    item = Dataset()
    item.ReferencedSOPClassUID = instance.class_uid
    item.ReferencedSOPInstanceUID = instance.uid
    if failure:
        item.FailureReason = failure.value
    return item


def _as_xml(dataset: Dataset, parent: Element) -> Element:
    for element in dataset:
        attribute = SubElement(parent, "DicomAttribute", {"tag": f"{element.tag:08X}", "vr": str(element.VR)})
        if element.VR == "SQ":
            for number, item in enumerate(element.value, 1):
                _as_xml(item, SubElement(attribute, "Item", number=str(number)))
        elif not element.is_empty:
            SubElement(attribute, "Value", number="1").text = str(element.value)
    return parent
