"""Reads a programme's table of grades: a row a file, a row an eye, or a row a person with a column for each eye."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, Self

from django.utils.translation import gettext as _

from okulo.common.errors import OperatorError
from okulo.common.table_files import rows_of_file
from okulo.common.tables import TableRow
from okulo.common.wording import translatable
from okulo.people.names import plain_words
from okulo.validation.grades import (
    Grade,
    is_non_proliferative,
    parse_gradable,
    parse_grade,
    parse_oedema,
    parse_referable,
)

MOST_ROWS = 20_000
LONGEST_CELL = 300
# Where a table has two headings for one thing, the one that is first here is used.
SPELLINGS = {
    "file": (
        *("file", "file name", "path", "image", "image name", "image file", "image id", "id code", "photo"),
        *("photograph", "fundus", "fichier", "nom du fichier", "الملف", "اسم الملف", "الصورة"),
    ),
    "person": (
        *("patient id", "record number", "mrn", "hospital number", "patient number", "patient no", "patient code"),
        *("reference", "person id", "participant id", "subject id", "numéro de dossier", "dossier", "رقم الملف"),
        *("patient", "person", "participant", "subject", "المريض"),
    ),
    "grade": (
        *("final grade", "adjudicated grade", "grade", "dr grade", "retinopathy grade", "stage", "dr stage", "icdr"),
        *("icdr grade", "level", "dr level", "retinopathy", "diabetic retinopathy", "dr", "diagnosis", "severity"),
        *("stade", "rétinopathie", "الدرجة", "المرحلة"),
    ),
    "referable": ("referable", "referable dr", "rdr", "refer", "à référer"),
    "oedema": (
        *("oedema", "edema", "macular oedema", "macular edema", "maculopathy", "maculopathy grade", "dme", "dmo"),
        *("dme risk", "dme grade", "risk of macular edema", "csme", "m", "m grade", "œdème", "oedème", "omd"),
        *("maculopathie", "الوذمة"),
    ),
    "gradable": ("gradable", "gradeable", "interprétable"),
    "eye": ("eye", "side", "laterality", "œil", "oeil", "côté", "العين"),
    "date": ("date", "visit date", "screening date", "exam date", "date of visit", "date d'examen", "التاريخ"),
    "camera": ("camera", "camera name", "camera model", "device", "appareil", "rétinographe", "الكاميرا"),
}
# Beside a column of files, these are as likely to number the rows.
LAST_RESORTS_FOR_PERSON = ("id", "code", "name", "patient name", "nom", "الاسم")
FOR_EACH_EYE = ("file", "grade", "referable", "oedema", "gradable")
SIDE_WORDS = {
    **dict.fromkeys(plain_words("right r re od rt droit droite d اليمنى"), "right"),
    **dict.fromkeys(plain_words("left l le os lt og gauche g اليسرى"), "left"),
}
EYE_WORDS = frozenset(plain_words("eye œil oeil العين"))
BOTH_EYES = frozenset(plain_words("both ou worse worst"))
PROBLEMS = {
    "unnamed": translatable("The row names no file or person."),
    "rounded": translatable("The spreadsheet has rounded a long number. Format that column as text."),
    "ungraded": translatable("The row has no grade."),
    "grade": translatable("The grade is not understood. Use 0 to 4, a stage's name, R0 to R3, or “ungradable”."),
    "which_stage": translatable("This may be referable or not. Say whether it is mild, moderate or severe."),
    "yes_or_no": translatable("A cell that should say yes or no says something else."),
    "eye": translatable("The eye is not understood. Use right or left."),
}
# What a column holds, and for which side, if it is for one alone.
type Column = tuple[str, str]


@dataclass(frozen=True)
class GradeRow:
    """Holds one grade of a table, and what it is of. A row with a `problem` has no grade."""

    line: int
    file: str = ""
    person: str = ""
    eye: str = ""
    date: str = ""
    camera: str = ""
    grade: Grade | None = None
    problem: str = ""
    # The cell that has the problem.
    cell: str = ""


@dataclass(frozen=True)
class GradeTable:
    """Holds a table's grades, and which of its columns they came from. Nothing of its other columns is kept."""

    rows: list[GradeRow]
    used_columns: list[str]
    ignored_columns: list[str]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        rows = [GradeRow(**row | {"grade": row["grade"] and Grade(**row["grade"])}) for row in stored["rows"]]
        return cls(rows, stored["used_columns"], stored["ignored_columns"])


class _CellError(Exception):
    """Raised with the name of a row's problem, and the cell that has it."""


def read_grades(content: bytes, encoding: str = "utf-8-sig") -> GradeTable:
    """Reads a table, noting each row's problem. Raises OperatorError where the file as a whole can't be read."""
    found = rows_of_file(content, encoding, str.strip, _is_header)
    if found is None:
        raise OperatorError(_("No row names the columns. Head one “File” or “Patient ID”, and another “Grade”."))
    rows = list(islice(found, MOST_ROWS + 1))
    if not rows:
        raise OperatorError(_("The file lists nobody."))
    if len(rows) > MOST_ROWS:
        raise OperatorError(_("The file has more than the limit of 20,000 rows. Split it."))
    headings = [heading for heading in rows[0].cells if heading]
    columns = _columns(headings)
    return GradeTable(
        rows=[grade for row in rows for grade in _grades_in(row, columns)],
        used_columns=[heading for heading in headings if heading in columns.values()],
        ignored_columns=[heading for heading in headings if heading not in columns.values()],
    )


def _words(heading: str) -> list[str]:
    """Splits a heading into words, leaving out a note in brackets unless it gives the side."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:LONGEST_CELL])
    notes = plain_words(" ".join(re.findall(r"\((.*?)\)", spaced)))
    sides = [word for word in notes if word in SIDE_WORDS]
    return plain_words(re.sub(r"\(.*?\)", " ", spaced)) + (sides if len(sides) == 1 else [])


def _columns(headings: list[str]) -> dict[Column, str]:
    """Finds the heading of each column that is understood."""
    offered: dict[tuple[str, str], str] = {}
    for heading in headings:
        words = _words(heading)
        offered.setdefault(("".join(words), ""), heading)
        if len(sides := {SIDE_WORDS[word] for word in words if word in SIDE_WORDS}) == 1:
            rest = "".join(word for word in words if word not in SIDE_WORDS and word not in EYE_WORDS)
            offered.setdefault((rest, sides.pop()), heading)

    def first_of(spellings: tuple[str, ...], side: str) -> str | None:
        keys = (("".join(plain_words(spelling)), side) for spelling in spellings)
        return next((offered[key] for key in keys if key in offered), None)

    found = {(name, ""): first_of(spellings, "") for name, spellings in SPELLINGS.items()}
    for side in ("right", "left"):
        found |= {(name, side): first_of(SPELLINGS[name], side) for name in FOR_EACH_EYE}
        found["grade", side] = found["grade", side] or offered.get(("", side))
    columns = {column: heading for column, heading in found.items() if heading}
    names = {name for name, _side in columns}
    if not names & {"file", "person"} and (last_resort := first_of(LAST_RESORTS_FOR_PERSON, "")):
        columns["person", ""] = last_resort
    # A referral may have had other reasons than retinopathy.
    unused = {("referable", side) for side in ("", "right", "left") if "grade" in names}
    if {("grade", "right"), ("grade", "left")} <= columns.keys():
        unused |= {("grade", ""), ("eye", "")}
    return {column: heading for column, heading in columns.items() if column not in unused}


def _is_header(headings: list[str]) -> bool:
    names = {name for name, _side in _columns(headings)}
    return bool(names & {"file", "person"} and names & {"grade", "referable"})


def _grades_in(row: TableRow, columns: Mapping[Column, str]) -> Iterator[GradeRow]:
    """Yields a row's grade, or one for each eye that it has a grade of."""
    sides = sorted({side for name, side in columns if side and name in {"grade", "referable"}}, reverse=True)
    found = []
    for side in sides or [""]:
        headings = {name: heading for (name, own), heading in columns.items() if not own}
        headings |= {name: heading for (name, own), heading in columns.items() if own == side}
        cells = {name: _unwrapped(row.cells[heading]) for name, heading in headings.items()}
        found.append(_grade_row(row.line, cells | ({"eye": side} if side else {})))
    yield from [each for each in found if each.problem != "ungraded"] or found[:1]


def _unwrapped(cell: str) -> str:
    """Takes off the apostrophe or the ="…" that keeps leading zeros, and the .0 that some programs give a number."""
    text = re.sub(r"""^'|^="(.*)"$""", r"\1", " ".join(cell[:LONGEST_CELL].split()))
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _grade_row(line: int, cells: Mapping[str, str]) -> GradeRow:
    about: dict[str, Any] = {name: cells.get(name, "") for name in ("file", "person", "date", "camera")}
    row = GradeRow(line, **about)
    try:
        if not row.file and not row.person:
            raise _CellError("unnamed", "")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", row.file or row.person, re.IGNORECASE):
            raise _CellError("rounded", row.file or row.person)
        row = replace(row, eye=_parsed(cells, "eye", _parse_eye, "eye"))
        return replace(row, grade=_grade(cells))
    except _CellError as error:
        problem, cell = error.args
        return replace(row, problem=problem, cell=cell)


def _parse_eye(text: str) -> str:
    words = [word for word in plain_words(text) if word not in EYE_WORDS and word != "eyes"]
    if BOTH_EYES.issuperset(words):
        return ""
    if len(words) > 1 or words[0] not in SIDE_WORDS:
        raise ValueError("is no side")
    return SIDE_WORDS[words[0]]


def _grade(cells: Mapping[str, str]) -> Grade:
    is_gradable = _parsed(cells, "gradable", parse_gradable, "yes_or_no")
    has_oedema = _parsed(cells, "oedema", parse_oedema, "yes_or_no")
    if is_non_proliferative(cells.get("grade", "")):
        if not has_oedema:
            raise _CellError("which_stage", cells["grade"])
        grade = Grade(referable=True)
    elif cells.get("grade"):
        grade = _parsed(cells, "grade", parse_grade, "grade")
    elif cells.get("referable"):
        grade = _parsed(cells, "referable", parse_referable, "yes_or_no")
    elif is_gradable and not has_oedema:
        raise _CellError("ungraded", "")
    else:
        grade = Grade(None)
    if has_oedema:
        return grade.with_oedema()
    # Disease that was seen on a poor image counts.
    return grade if is_gradable or grade.referable else Grade(None)


def _parsed[Value](cells: Mapping[str, str], name: str, parse: Callable[[str], Value], problem: str) -> Value:
    try:
        return parse(cells.get(name, ""))
    except ValueError as error:
        raise _CellError(problem, cells[name]) from error
