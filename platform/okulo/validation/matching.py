"""Puts a study's files together with their grades. What doesn't fit is listed with the reason, and never guessed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import PurePosixPath

from okulo.common.wording import translatable
from okulo.people.birth_dates import readings_of
from okulo.people.names import plain_words
from okulo.validation.grade_table import PROBLEMS, GradeRow
from okulo.validation.graded_visits import GradedPicture, GradedVisit
from okulo.validation.grades import Grade, parse_grade
from okulo_vision.visit import Summary

REASONS = PROBLEMS | {
    "no_grade": translatable("No row or folder gives this file a grade."),
    "no_file": translatable("No file has this name."),
    "no_photograph": translatable("No file is of this person or eye."),
    "ambiguous": translatable("Several files have this name. Give the folder too."),
    "conflict": translatable("Two rows give this different grades."),
    "which_visit": translatable("This person has several visits, and it isn't clear which this belongs to."),
    "bad_row": translatable("A row for this has a problem."),
    "copy": translatable("This is a copy of another file."),
}
SUFFIX = re.compile(r"\.(jpe?g|png|tiff?|webp|bmp|hei[cf]|dcm|dicom|jp2)$")


@dataclass(frozen=True)
class SentFile:
    """Describes one of a study's files. It has no summary until it has been analysed."""

    id: str
    path: str
    summary: Summary | None = None
    content_digest: str = ""
    has_arrived: bool = True
    # Why it could not be analysed.
    error: str = ""
    # What its tags, its name and its folders say.
    reference: str = ""
    eye: str = ""
    day: str = ""


type Pair = tuple[SentFile, GradeRow]
# Why a file, by its id, or a row was left out.
type Reasons = dict[str | GradeRow, str]


@dataclass
class Matching:
    """Holds a study's visits, and the files and rows that are in none, each with its reason's name."""

    files: Sequence[SentFile]
    visits: list[GradedVisit] = field(default_factory=list)
    files_left: list[tuple[SentFile, str]] = field(default_factory=list)
    rows_left: list[tuple[GradeRow, str]] = field(default_factory=list)
    # Every file with each row that was found for it, whether or not they count.
    pairs: list[Pair] = field(default_factory=list)
    # Visits that are left out until all their files have been analysed.
    unfinished: int = 0
    # The folders that gave the grades, where there is no table.
    grade_folders: list[str] = field(default_factory=list)


def match(files: Sequence[SentFile], rows: Sequence[GradeRow] | None, camera: str = "") -> Matching:
    """Finds each file's grade in a table, or with none, in its folder's name. `camera` is for rows that name none."""
    files = sorted(files, key=lambda each: each.path)
    matching = Matching(files)
    reasons: Reasons = {}
    if rows is None:
        pairs, matching.grade_folders = _pair_by_folder(files)
    else:
        pairs = _pair_by_name(files, [row for row in rows if row.file], reasons)
        named = {file.id for file, _row in pairs}
        others = [file for file in files if file.id not in named]
        pairs += _pair_by_person(others, [row for row in rows if row.person and not row.file], reasons)
    matching.pairs = pairs
    pairs = _without_copies(_without_doubts(pairs, reasons), reasons)
    for group in _by_visit(pairs, camera):
        if all(file.summary for file, _row in group):
            matching.visits.append(_visit(group, camera))
        else:
            matching.unfinished += 1
    used = {each for file, row in pairs for each in (file.id, row)}
    matching.files_left = [(file, reasons.get(file.id, "no_grade")) for file in files if file.id not in used]
    for row in rows or ():
        if row not in used:
            unmatched = "no_file" if row.file else "no_photograph"
            matching.rows_left.append((row, row.problem or reasons.get(row, unmatched)))
    return matching


@lru_cache(maxsize=65_536)
def loosely(name: str) -> str:
    """Reduces a name to what survives retyping and spreadsheets: no case, no punctuation, no leading zeros."""
    runs = re.findall(r"\d+|[^\d\s]+", " ".join(plain_words(name)))
    return " ".join(run.lstrip("0") or "0" for run in runs)


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).parts or ("",)


def _endings(path: str) -> Iterator[tuple[str, ...]]:
    """Yields the ways to name a file, surest first: with all its folders and its suffix, down to its bare name."""
    *folders, name = _parts(path)
    stem = SUFFIX.sub("", name)
    for start in range(len(folders) + 1):
        yield "exact", *folders[start:], name
        yield "loose", *map(loosely, [*folders[start:], stem])


def _pair_by_name(files: Sequence[SentFile], rows: Sequence[GradeRow], reasons: Reasons) -> list[Pair]:
    named: dict[tuple[str, ...], dict[str, SentFile]] = defaultdict(dict)
    for file in files if rows else ():
        for ending in _endings(file.path):
            # Copies of one file are no ambiguity.
            named[ending].setdefault(file.content_digest or file.id, file)
    claims: dict[str, list[tuple[int, Pair]]] = defaultdict(list)
    for row in rows:
        in_own_folder = f"{row.person}/{row.file}" if row.person and len(_parts(row.file)) == 1 else row.file
        ending = next((each for each in _endings(in_own_folder) if each in named), ())
        if ending and len(named[ending]) > 1:
            reasons[row] = "ambiguous"
        elif ending:
            (file,) = named[ending].values()
            claims[file.id].append((len(ending), (file, row)))
    # A row for a missing file mustn't take a namesake that another row names more fully.
    return [pair for own in claims.values() for length, pair in own if length == max(each for each, _pair in own)]


def _pair_by_person(files: Sequence[SentFile], rows: Sequence[GradeRow], reasons: Reasons) -> list[Pair]:
    rows_of = _grouped((loosely(row.person), row) for row in rows)
    files_of = _grouped((person, file) for file in files for person in _person_in(file, rows_of))
    pairs = []
    for person, own_files in files_of.items():
        own_rows = rows_of[person]
        days = {file.day for file in own_files if file.day}
        came_once = len(days) <= 1 and len({_occasion(row) for row in own_rows}) == 1
        for file in own_files:
            of_day = own_rows if came_once else [row for row in own_rows if _days_in(file.day) & _days_in(row.date)]
            if len({_occasion(row) for row in of_day}) != 1:
                reasons |= dict.fromkeys([file.id, *own_rows], "which_visit")
            else:
                pairs += [(file, row) for row in of_day if not row.eye or file.eye in {row.eye, ""}]
    return pairs


def _person_in(file: SentFile, people: dict[str, list[GradeRow]]) -> list[str]:
    """Gives the one person of the table whose file this is, or nobody."""
    *folders, name = _parts(file.path)
    stem = SUFFIX.sub("", name)
    # The table says what its people are called, so a plainer name will do than would without one.
    guesses = [file.reference, stem] if file.reference else [stem, re.split(r"[_ ]", stem)[0], *folders[1:]]
    found = [key for key in dict.fromkeys(map(loosely, guesses)) if key in people]
    if file.reference or len(found) <= 1:
        return found[:1]
    # As in 17/1.jpg, where both 17 and 1 are people, and the folder is the one who was photographed.
    in_folders = [key for key in found if key in map(loosely, folders[1:])]
    return in_folders if len(in_folders) == 1 and stem.isdecimal() else []


def _occasion(row: GradeRow) -> tuple[object, str]:
    return _days_in(row.date) or row.date, loosely(row.camera)


@lru_cache(maxsize=4096)
def _days_in(text: str) -> frozenset[date]:
    try:
        return frozenset(readings_of(text).values())
    except ValueError:
        return frozenset()


def _pair_by_folder(files: Sequence[SentFile]) -> tuple[list[Pair], list[str]]:
    """Grades files by the level of folders whose names are stages. Folders that number people or fields are not."""
    folders = {file.id: PurePosixPath(file.path).parts[:-1] for file in files}
    for depth in range(max(map(len, folders.values()), default=0)):
        names = {each[depth] for each in folders.values() if len(each) > depth}
        grades = {name: grade for name in names if (grade := _grade_named(name))}
        numbers = {name for name in names if name.isdecimal()}
        if 2 * len(grades) > len(names) and (not numbers or ("0" in numbers and max(map(int, numbers)) <= 5)):
            at_depth = [(file, folders[file.id][depth]) for file in files if len(folders[file.id]) > depth]
            pairs = [(file, GradeRow(0, file.path, grade=grades[name])) for file, name in at_depth if name in grades]
            return pairs, sorted(grades)
    return [], []


def _grade_named(folder: str) -> Grade | None:
    try:
        return parse_grade(folder)
    except ValueError:
        return None


def _without_doubts(pairs: Sequence[Pair], reasons: Reasons) -> list[Pair]:
    """Leaves out each file that has a row with a problem, or two rows that disagree about the same eye."""
    kept = []
    for own in _grouped((file.id, (file, row)) for file, row in pairs).values():
        grades = _grouped(("" if row.file else row.eye, row.grade) for _file, row in own)
        if any(row.problem for _file, row in own):
            reason = "bad_row"
        elif any(len(set(each)) > 1 for each in grades.values()):
            reason = "conflict"
        else:
            kept += own
            continue
        reasons |= {each: reason for file, row in own for each in (file.id, row)}
    return kept


def _without_copies(pairs: Sequence[Pair], reasons: Reasons) -> list[Pair]:
    """Counts a photograph once, however often it was saved. Copies that were given different grades don't count."""
    kept = []
    for same in _grouped((file.content_digest or file.id, (file, row)) for file, row in pairs).values():
        grades = _grouped((file.id, row.grade) for file, row in same)
        agree = len({frozenset(each) for each in grades.values()}) == 1
        for file, row in same:
            if agree and file is same[0][0]:
                kept.append((file, row))
            else:
                reasons |= dict.fromkeys([file.id, row], "copy" if agree else "conflict")
    return kept


def _by_visit(pairs: Sequence[Pair], camera: str) -> list[list[Pair]]:
    """Groups the pairs into visits, with each person's earliest first. A file with no date joins that one."""

    def day_of(file: SentFile, row: GradeRow) -> str:
        return str(max(_days_in(row.date), default=row.date) or (file.day if row.file else ""))

    days = _grouped((_person_of(file, row), day) for file, row in pairs if (day := day_of(file, row)))

    def visit_of(file: SentFile, row: GradeRow) -> tuple[str, str, str]:
        person = _person_of(file, row)
        return person, day_of(file, row) or min(days.get(person, [""])), loosely(row.camera or camera)

    visits = _grouped((visit_of(file, row), (file, row)) for file, row in pairs)
    return [visits[key] for key in sorted(visits)]


def _person_of(file: SentFile, row: GradeRow) -> str:
    """Gives a key for the person. A file that names nobody is a person of its own."""
    return loosely(row.person or file.reference) or f"file {file.content_digest or file.id}"


def _visit(pairs: Sequence[Pair], camera: str) -> GradedVisit:
    def eye_of(file: SentFile, row: GradeRow) -> str:
        return row.eye or ((file.eye or file.id) if row.file else "")

    eyes = _grouped((eye_of(file, row), row.grade) for file, row in pairs if row.grade)
    pictures = []
    for own in _grouped((file.id, (file, row)) for file, row in pairs).values():
        file, row = own[0]
        grade = Grade.of_person(each.grade for _file, each in own if each.grade)
        side = (row.eye or file.eye) if row.file else file.eye
        pictures.append(GradedPicture(file.id, file.path, side, file.summary or {}, grade))
    file, row = pairs[0]
    return GradedVisit(
        person=_person_of(file, row),
        label=row.person or file.reference,
        camera=row.camera or camera,
        grade=Grade.of_person(map(Grade.of_eye, eyes.values())),
        pictures=pictures,
    )


def _grouped[Key, Value](items: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in items:
        groups.setdefault(key, []).append(value)
    return groups
