"""What a receiver is sent, whatever carries it, and the ways in which that can fail."""

from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Self
from uuid import UUID

from django.utils.translation import gettext as _

from okulo.campaigns.models import Campaign
from okulo.emr.results import Result
from okulo.people import record_numbers
from okulo.people.identity import birth_of
from okulo.people.models import Person


class NotTakenError(Exception):
    """Raised, with the cause, for a message that a receiver has certainly not filed."""


class UnreachableError(NotTakenError):
    """Raised when no connection could be made, so that other messages would fail too."""


class UnansweredError(Exception):
    """Raised for a message that left, and may or may not have been filed."""


def unreachable(error: Exception) -> UnreachableError:
    return UnreachableError(_("No connection could be made (%(cause)s).") % {"cause": type(error).__name__})


def unanswered() -> UnansweredError:
    return UnansweredError(_("The receiver did not acknowledge it."))


def refused(answer: str) -> NotTakenError:
    return NotTakenError(_("The receiver refused it: %(answer)s") % {"answer": answer[:200]})


class Event(StrEnum):
    FINAL = "final"
    AMENDED = "amended"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Patient:
    """Whose chart a result goes in."""

    id: str
    code: str
    reference: str = ""
    name: str = ""
    # A date, or a year.
    birth: str = ""
    sex: str = ""

    @classmethod
    def of(cls, person: Person) -> Self:
        identity = person.unseal_json("identity")
        details = {name: identity.get(name) or "" for name in ("reference", "name", "sex")}
        return cls(str(person.id), person.code, birth=birth_of(identity) or "", **details)

    @property
    def chart(self) -> str:
        """What tells one patient from another at the receiver."""
        return record_numbers.strictly(self.reference) or self.id


@dataclass(frozen=True)
class Heading:
    """Which version of a report a message is about, for whom, and what has happened to it."""

    event: Event
    version: int
    patient: Patient

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Event(stored["event"]), stored["version"], Patient(**stored["patient"]))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Message:
    """One message. Its id is the same each time that it is tried. A withdrawal has no result."""

    id: UUID
    heading: Heading
    campaign: Campaign
    report_id: UUID
    captured_at: datetime
    issued_at: datetime
    result: Result | None

    @property
    def conclusion(self) -> str:
        if self.result:
            return self.result.conclusion
        return _(
            "This result is withdrawn: it is being graded again, or was filed under the wrong patient. "
            "This is not a normal result. Ask the programme before cancelling a referral."
        )
