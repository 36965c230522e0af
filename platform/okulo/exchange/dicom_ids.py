"""The ids by which a PACS files a visit's photographs and its report together."""

from uuid import UUID, uuid5

from okulo.people import record_numbers

LONGEST_PATIENT_ID = 64


def make_uid(identifier: UUID, purpose: str) -> str:
    return f"2.25.{uuid5(identifier, purpose).int}"


def study_uid(visit_id: UUID, reference: str = "") -> str:
    """Gives a visit another study under each record number, since a PACS holds a study for only one patient."""
    return make_uid(visit_id, f"study {record_numbers.strictly(reference)}".strip())


def fits_in(text: str, length: int = LONGEST_PATIENT_ID) -> bool:
    """Says whether DICOM can hold an identifier just as it is. One that was cut short could be another patient's."""
    return text.isprintable() and "\\" not in text and len(text.encode()) <= length
