"""Answers a camera's worklist query, by the matching rules of DICOM PS3.4, section C.2.2.2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from fnmatch import fnmatchcase
from uuid import NAMESPACE_OID, UUID, uuid5

from anyascii import anyascii
from pydicom import DataElement, Dataset

from okulo.common.file_headers import NOON
from okulo.common.person_names import DICOM_SEXES, dicom_name
from okulo.station.patients import Patient
from okulo.station.visits import Visit, still_to_come

# What retinal cameras and OCT scanners call themselves. An item is for whichever of them asks.
MODALITIES = ("OP", "OPT", "XC", "OT", "SC")
DESCRIPTION = "Diabetic eye screening"
LATIN_1 = "ISO_IR 100"
UTF_8 = "ISO_IR 192"


@dataclass(frozen=True)
class Item:
    """One person whom the camera may photograph today."""

    patient: Patient
    day: date
    arrived_at: time | None = None

    @property
    def study(self) -> UUID:
        """Names their study. It is the same before and after they check in."""
        patient = self.patient
        return uuid5(patient.person or NAMESPACE_OID, f"study {patient.name} {patient.reference} {self.day}")


def items_for(visits: Sequence[Visit], expected: Sequence[Patient], day: date) -> list[Item]:
    """Lists those who have come, the latest first, and then those who are only booked."""
    came = [Item(each.patient, day, each.began_at.time()) for each in reversed(visits) if each.day == day]
    booked = [Item(each, day) for each in still_to_come(expected, visits, day)]
    return [each for each in (*came, *booked) if each.patient.id_for_camera]


def answers(query: Dataset, items: Sequence[Item], caller: str) -> Iterator[Dataset]:
    """Yields each item that matches, with just the attributes that the query asks for."""
    step = next(iter(query.get("ScheduledProcedureStepSequence") or ()), Dataset())
    modality = next((each for each in MODALITIES if _fits(each, str(step.get("Modality") or "*"))), MODALITIES[0])
    station = str(step.get("ScheduledStationAETitle") or "*")
    character_set = query.get("SpecificCharacterSet")
    for item in items:
        whole = _described(item, modality, caller if re.search("[*?]", station) else station)
        if _matches(query, whole):
            yield _in_character_set(_returned(query, whole) or whole, character_set)


def _described(item: Item, modality: str, station: str) -> Dataset:
    patient = item.patient
    # Short enough for an accession number.
    number = item.study.hex[:16].upper()
    step = Dataset()
    step.Modality = modality
    step.ScheduledStationAETitle = station
    step.ScheduledProcedureStepStartDate = f"{item.day:%Y%m%d}"
    step.ScheduledProcedureStepStartTime = f"{item.arrived_at or NOON:%H%M%S}"
    step.ScheduledProcedureStepDescription = DESCRIPTION
    step.ScheduledProcedureStepID = number
    step.ScheduledProcedureStepStatus = "ARRIVED" if item.arrived_at else "SCHEDULED"
    whole = Dataset()
    whole.PatientName = dicom_name(patient.title)
    whole.PatientID = patient.id_for_camera
    whole.PatientBirthDate = f"{patient.born_on:%Y%m%d}" if patient.born_on else ""
    whole.PatientSex = DICOM_SEXES.get(patient.sex, "")
    whole.AccessionNumber = number
    whole.RequestedProcedureID = number
    whole.RequestedProcedureDescription = DESCRIPTION
    whole.StudyInstanceUID = f"2.25.{item.study.int}"
    whole.ScheduledProcedureStepSequence = [step]
    return whole


def _matches(query: Dataset, whole: Dataset) -> bool:
    """Matches every key that has a value. One that items don't have is only returned, as the standard allows."""
    return all(_matches_key(key, whole[key.tag]) for key in query if not key.is_empty and key.tag in whole)


def _matches_key(key: DataElement, own: DataElement) -> bool:
    if key.VR == "SQ":
        return _matches(key.value[0], own.value[0])
    # A booking is for a day and not an hour, and a camera may ask only for steps that are still to be done.
    if key.VR == "TM" or key.keyword == "ScheduledProcedureStepStatus":
        return True
    sought = [str(each).strip() for each in (key.value if key.VM > 1 else [key.value])]
    test = {"DA": _is_within, "PN": _is_named}.get(key.VR, _fits)
    return any(each == "*" or test(str(own.value), each) for each in sought)


def _fits(value: str, pattern: str) -> bool:
    return fnmatchcase(value.casefold(), pattern.casefold().replace("[", "[[]"))


def _is_within(day: str, span: str) -> bool:
    first, dash, last = span.partition("-")
    return bool(day) and (first <= day <= (last or day) if dash else day == first)


def _is_named(name: str, pattern: str) -> bool:
    """Finds each word of the pattern among the name's, in any order, and whatever their accents."""
    words = re.split(r"[\^ ]+", anyascii(name))
    sought = filter(None, re.split(r"[\^ ]+", anyascii(pattern)))
    return all(any(_fits(word, each) for word in words) for each in sought)


def _returned(query: Dataset, whole: Dataset) -> Dataset:
    answer = Dataset()
    for key in query:
        # A group's length, which old cameras still send, is no key.
        if key.tag.element == 0 or key.keyword == "SpecificCharacterSet":
            continue
        if key.tag not in whole:
            answer.add_new(key.tag, key.VR, None)
        elif key.VR == "SQ" and key.value and len(key.value[0]):
            answer.add_new(key.tag, key.VR, [_returned(key.value[0], whole[key.tag].value[0])])
        else:
            answer.add(whole[key.tag])
    return answer


def _in_character_set(answer: Dataset, asked: object) -> Dataset:
    """Answers in Latin-1, which every camera reads, unless the camera asks in UTF-8 or the name needs it."""
    text = f"{answer.get('PatientName', '')}{answer.get('PatientID', '')}"
    is_latin = max(text, default="") <= "\xff"
    answer.SpecificCharacterSet = LATIN_1 if is_latin and asked != UTF_8 else UTF_8
    return answer
