"""Lists every file and row of a study with what became of it, so that the report can be checked."""

from collections.abc import Iterator

from okulo.clinical.calibration import GradedPerson
from okulo.exchange.streams import Row
from okulo.validation.graded_visits import GradedVisit
from okulo.validation.matching import REASONS, Matching
from okulo.validation.study_report import Report

HEADER = ("file", "row", "person", "camera", "eye", "grade", "person_grade", "person_score", "outcome", "note")


def list_study(matching: Matching, report: Report | None, threshold: float) -> Iterator[Row]:
    """Yields a header, a line for each file, and one for each row of the table that found no file."""
    yield HEADER
    errors = {file.id: file.error for file in matching.files}
    judged = [each for camera in report.cameras for each in camera.judged] if report else []
    for visit, person in judged:
        yield from _lines_of(visit, round(person.score, 4), _outcome(visit, person, threshold), errors)
    for visit in report.later_visits if report else ():
        yield from _lines_of(visit, "", "left out: a later visit", errors)
    listed = {picture.id for visit in matching.visits for picture in visit.pictures}
    reasons = {file.id: REASONS[reason] for file, reason in matching.files_left}
    for file in matching.files:
        if file.id not in listed:
            note = reasons.get(file.id, "A file of this person is still to be sent or analysed.")
            yield file.path, "", file.reference, "", file.eye, "", "", "", "left out", note
    for row, reason in matching.rows_left:
        grade = str(row.grade or row.cell)
        yield row.file, row.line, row.person, row.camera, row.eye, grade, "", "", "left out", REASONS[reason]


def _lines_of(visit: GradedVisit, score: float | str, outcome: str, errors: dict[str, str]) -> Iterator[Row]:
    for each in visit.pictures:
        about = (each.name, "", visit.label, visit.camera, each.side)
        yield *about, str(each.grade), str(visit.grade), score, outcome, errors[each.id]


def _outcome(visit: GradedVisit, person: GradedPerson, threshold: float) -> str:
    if person.is_cleared_at(threshold):
        return "missed" if person.referable else "cleared"
    if person.triage_anyway == "retake":
        return "ungradable"
    return "caught" if visit.grade.referable else "sent to a reader"
