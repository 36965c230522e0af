"""Writes a result as an HL7 v2.5.1 ORU^R01 message.

Every message has the same observations, so that an amendment or a withdrawal leaves none of the old ones standing.
"""

import base64
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone, translation

from okulo.clinical.schemes.icdr import ICDR
from okulo.clinical.steps import Kind
from okulo.common.person_names import family_and_given
from okulo.emr.messages import Event, Message, Patient
from okulo.emr.models import Endpoint
from okulo.emr.results import Result
from okulo.exchange import codes
from okulo.exchange.fhir import is_abnormal
from okulo.grading.models import EyeGrade
from okulo.screening.models import BOTH_EYES, Eye

ESCAPES = str.maketrans({mark: f"\\{letter}\\" for mark, letter in zip("\\|^&~", "EFSTR", strict=True)})
SEXES = {"female": "F", "male": "M", "other": "O"}
# OBR-25 and OBX-11. A withdrawal is a correction that marks each observation as wrong.
REPORT_STATUS = {Event.FINAL: "F", Event.AMENDED: "C", Event.WITHDRAWN: "C"}
OBSERVATION_STATUS = {Event.FINAL: "F", Event.AMENDED: "C", Event.WITHDRAWN: "W"}
FLAG_BY_KIND: dict[str, str] = {Kind.URGENT: "AA", Kind.REFER: "A", Kind.RETAKE: "A"}
SCREENING = "DRS^Diabetic retinopathy screening^L"
TEST_PATIENT = Patient("", "", reference="OKULO-TEST", name="Test Okulo")


class Observation(NamedTuple):
    """The fields of an OBX segment that differ, already escaped."""

    value_type: str
    code: str
    value: str
    flag: str = ""


def control_id(message_id: UUID) -> str:
    return message_id.hex[:20]


@translation.override("en")
def result_message(endpoint: Endpoint, message: Message, pdf: bytes | None) -> str:
    event = message.heading.event
    orders = message.result.orders if message.result else ()
    numbers = {2: _escaped(orders[0].identifier[1]) if orders else "", 3: f"{control_id(message.report_id)}^OKULO"}
    taken = _moment(message.captured_at)
    request = {1: "1", **numbers, 4: SCREENING, 7: taken, 22: _moment(message.issued_at), 25: REPORT_STATUS[event]}
    segments = [
        _header(endpoint, message.id, message.campaign.name, "P"),
        _patient(endpoint, message.heading.patient),
        _segment("ORC", {1: "RE", **numbers}),
        _segment("OBR", request),
    ]
    for number, each in enumerate(_observations(message, pdf), 1):
        fields = {1: str(number), 2: each.value_type, 3: each.code, 5: each.value, 8: each.flag}
        segments.append(_segment("OBX", fields | {11: OBSERVATION_STATUS[event], 14: taken}))
    return _joined(segments)


def trial_message(endpoint: Endpoint, message_id: UUID) -> str:
    """Writes a message for training, about a patient who doesn't exist."""
    return _joined(
        [
            _header(endpoint, message_id, "", "T"),
            _patient(endpoint, TEST_PATIENT),
            _segment("OBR", {1: "1", 3: f"{control_id(message_id)}^OKULO", 4: SCREENING, 25: "F"}),
            _segment("OBX", {1: "1", 2: "TX", 3: "TEST^Test^L", 5: "This is a test message from Okulo.", 11: "F"}),
        ]
    )


def _observations(message: Message, pdf: bytes | None) -> Iterator[Observation]:
    result = message.result
    step = result.step if result else None
    flag = FLAG_BY_KIND.get(step.kind, "") if step else ""
    yield Observation("TX", "CONCLUSION^Conclusion^L", _escaped(message.conclusion), flag)
    for eye in BOTH_EYES:
        name = f"{codes.SEVERITY_BY_EYE[eye]}^{eye.label} diabetic retinopathy severity^LN"
        yield Observation("CWE", name, *_severity(result.grades.get(eye)) if result else [""])
    yield Observation("TX", "FINDINGS^Findings^L", _findings(result) if result else "")
    kind = f"{step.kind}^{step.get_kind_display()}^L" if step else ""
    yield Observation("CWE", "NEXT_STEP^Next step^L", kind, flag)
    yield Observation("DT", "DUE^Next step due by^L", f"{step.due_on:%Y%m%d}" if step else "")
    if pdf:
        yield Observation("ED", "PDF^Report^L", f"^AP^PDF^Base64^{base64.b64encode(pdf).decode()}")


def _severity(grade: EyeGrade | None) -> tuple[str, str]:
    """Gives an eye's stage and its flag. No eye is flagged normal, since the stage is not all that can be wrong."""
    if grade is None or not grade.photographed:
        return "NOT_PHOTOGRAPHED^Not photographed^L", ""
    if grade.stage is None or not (grade.gradable or grade.stage):
        return "UNGRADABLE^Ungradable^L", "A"
    flag = "A" if is_abnormal(grade) else ""
    if grade.scheme is ICDR:
        return f"{codes.LOINC_BY_STAGE[grade.stage]}^{grade.stage_label}^LN", flag
    return f"{grade.scheme.name}-{grade.stage}^{_escaped(grade.stage_label)}^L", flag


def _findings(result: Result) -> str:
    return "~".join(_escaped(f"{Eye(eye).label}: {words}") for eye, words in result.eyes_in_words.items())


def _header(endpoint: Endpoint, message_id: UUID, sender: str, processing: str) -> str:
    # MSH-1 is the bar itself, so each field stands one place sooner than its number.
    fields = {
        2: r"^~\&",
        3: "OKULO",
        4: _escaped(sender[:20]),
        5: _escaped(endpoint.application),
        6: _escaped(endpoint.facility),
        7: _moment(timezone.now()),
        9: "ORU^R01^ORU_R01",
        10: control_id(message_id),
        11: processing,
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    return _segment("MSH", {number - 1: value for number, value in fields.items()})


def _patient(endpoint: Endpoint, patient: Patient) -> str:
    fields = {
        1: "1",
        3: f"{_escaped(patient.reference)}^^^{_escaped(endpoint.authority)}^MR",
        5: "^".join(map(_escaped, family_and_given(patient.name or patient.reference))),
        7: patient.birth.replace("-", ""),
        8: SEXES.get(patient.sex, "U"),
    }
    return _segment("PID", fields)


def _segment(name: str, fields: dict[int, str]) -> str:
    return "|".join([name, *(fields.get(number, "") for number in range(1, max(fields) + 1))])


def _joined(segments: Sequence[str]) -> str:
    return "".join(f"{segment}\r" for segment in segments)


def _escaped(text: str) -> str:
    """Keeps text from ending a field, a segment or the frame."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).translate(ESCAPES)


def _moment(at: datetime) -> str:
    return f"{timezone.localtime(at):%Y%m%d%H%M%S%z}"
