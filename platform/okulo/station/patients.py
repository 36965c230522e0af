"""A person as a station knows them: from the day's list, from the nurse, or from a camera's file."""

import re
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from okulo.common.person_names import dicom_name
from okulo.people import record_numbers
from okulo.people.codes import code_of
from okulo.people.names import could_be_typed_for

# What a DICOM patient id can hold.
FITS_DICOM = re.compile(r"[^\\\x00-\x1f]{1,64}")


@dataclass(frozen=True)
class Patient:
    """Holds who someone is. One who is known only from a file has no `person`, and the server finds them."""

    name: str = ""
    reference: str = ""
    person: UUID | None = None
    born_on: date | None = None
    sex: str = ""
    phone: str = ""
    language: str = ""
    # True if the station chose their id, and the server must register them or find them in the register.
    is_new: bool = False

    @property
    def code(self) -> str:
        return code_of(self.person) if self.person else ""

    @property
    def id_for_camera(self) -> str:
        """Gives what the camera must put in their files: their record number, or their code if they have none."""
        return self.reference if FITS_DICOM.fullmatch(self.reference) else self.code

    @property
    def title(self) -> str:
        return self.name or self.reference or self.code

    def answers_to(self, reference: str) -> bool:
        own = {record_numbers.strictly(each) for each in (self.reference, self.code) if each}
        return record_numbers.strictly(reference) in own

    @property
    def is_from_register(self) -> bool:
        return self.person is not None and not self.is_new

    def is_same(self, other: Patient) -> bool:
        """Goes by record number only where it must, since two people on the register may share one."""
        if self.is_from_register and other.is_from_register:
            return self.person == other.person
        return (self.person is not None and self.person == other.person) or self.answers_to(other.reference)

    def could_be_named(self, name: str) -> bool:
        # The worklist may have cut a long name short.
        own = (self.name, dicom_name(self.name))
        return not (name and self.name) or any(could_be_typed_for(each, name) for each in own)

    def as_identity(self) -> dict[str, object]:
        """Gives their details as the API takes them. With no name, the record number stands in its place."""
        details = {
            "name": self.name or self.reference,
            "reference": self.reference,
            "date_of_birth": self.born_on,
            "sex": self.sex,
            "phone": self.phone,
        }
        return {name: value for name, value in details.items() if value}
