"""Reads a list of people to invite, from a CSV or XLSX file."""

import re
from dataclasses import dataclass, field
from itertools import islice

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from okulo.common.errors import OperatorError
from okulo.common.table_files import rows_of_file
from okulo.common.tables import TableRow
from okulo.people.birth_dates import Order, readings_of, short_year_is_ambiguous
from okulo.people.names import plain_words

MOST_ROWS = 50_000
PHONE_DIGITS = range(6, 16)
LONGEST = {"name": 200, "phone": 40, "reference": 60, "email": 254}
SPELLINGS = {
    "name": ("full name", "patient name", "patient", "participant", "nom", "nom complet", "الاسم", "الاسم الكامل"),
    "first_name": ("given name", "forename", "prenom"),
    "last_name": ("surname", "family name", "nom de famille"),
    "phone": ("phone number", "telephone", "tel", "mobile", "mobile number", "الهاتف", "رقم الهاتف"),
    "date_of_birth": ("dob", "d o b", "birth date", "birthdate", "born", "date de naissance", "تاريخ الميلاد"),
    "reference": ("id", "mrn", "patient id", "record number", "hospital number", "numero de dossier", "رقم الملف"),
    "email": ("e mail", "email address", "courriel", "البريد الإلكتروني"),
    "language": ("langue", "اللغة"),
}
LANGUAGES = {"en": ("english", "anglais"), "fr": ("french", "francais"), "ar": ("arabic", "arabe", "العربية")}


def _key(text: str) -> str:
    return "".join(plain_words(text))


COLUMNS = {_key(spelling): column for column, spellings in SPELLINGS.items() for spelling in (column, *spellings)}
LANGUAGE_CODES = {_key(name): code for code, names in LANGUAGES.items() for name in (code, *names)}


@dataclass
class Roster:
    """Holds a file's people and problems, by row.

    Nothing may be imported while there is a problem or an ambiguous date.
    """

    people: dict[int, dict[str, str]] = field(default_factory=dict)
    problems: list[tuple[int, str]] = field(default_factory=list)
    ambiguous_date: str = ""
    ignored_columns: list[str] = field(default_factory=list)


def read_roster(content: bytes, encoding: str = "utf-8-sig", order: Order | None = None) -> Roster:
    """Reads a roster, noting each row's problems. Raises OperatorError where the file as a whole can't be read."""
    rows = _rows(content, encoding)
    roster = Roster(ignored_columns=[name for name in rows[0].cells if name and name not in SPELLINGS])
    references: dict[str, int] = {}
    for row in rows:
        person, problems = _person(row)
        if text := row.cells.get("date_of_birth"):
            try:
                person["date_of_birth"] = _born(text, order, roster)
            except ValueError as error:
                problems.append(f"“{text[:60]}” {error}.")
        first = references.setdefault(person["reference"].casefold(), row.line) if "reference" in person else row.line
        if roster.people.get(first, person) != person:
            problems.append(_("Row %(row)s has the same record number.") % {"row": first})
        roster.people[row.line] = person
        roster.problems += [(row.line, problem) for problem in problems]
    return roster


def _rows(content: bytes, encoding: str) -> list[TableRow]:
    def column(heading: str) -> str:
        return COLUMNS.get(_key(re.sub(r"\(.*\)", "", heading)), heading.strip())

    def is_header(names: list[str]) -> bool:
        return bool({"name", "last_name"} & set(names))

    found = rows_of_file(content, encoding, column, is_header)
    rows = list(islice(found or (), MOST_ROWS + 1))
    if found is None:
        raise OperatorError(_("No row names the columns. One column must be headed “Name”."))
    if not rows:
        raise OperatorError(_("The file lists nobody."))
    if len(rows) > MOST_ROWS:
        raise OperatorError(_("The file has more than the limit of 50,000 people. Split it."))
    return rows


def _person(row: TableRow) -> tuple[dict[str, str], list[str]]:
    cells = {name: " ".join(row.cells.get(name, "").split()) for name in SPELLINGS}
    cells["name"] = " ".join(filter(None, (cells["first_name"], cells["name"], cells["last_name"])))
    # Spreadsheets are told to keep a leading zero or plus with an apostrophe, or with ="…".
    for name in ("phone", "reference"):
        cells[name] = re.sub(r"""^'|^="(.*)"$""", r"\1", cells[name])
    person = {name: cells[name] for name in LONGEST if cells[name]}
    problems = [_("A cell is too long.") for name, text in person.items() if len(text) > LONGEST[name]]
    if not any(map(str.isalpha, cells["name"])):
        problems.append(_("The name is missing."))
    if "\0" in "".join(cells.values()) or "??" in cells["name"] or "\ufffd" in cells["name"]:
        problems.append(_("Some letters were lost when the file was saved. Save it as .xlsx or “CSV UTF-8”."))
    if any(re.fullmatch(r"\d[.,]\d+E\+?\d+", cells[name], re.IGNORECASE) for name in ("phone", "reference")):
        problems.append(_("The spreadsheet has rounded a long number. Format that column as text."))
    elif cells["phone"] and not is_phone_number(cells["phone"]):
        problems.append(_("“%(text)s” is not one phone number.") % {"text": cells["phone"][:60]})
    if cells["language"]:
        person["language"] = LANGUAGE_CODES.get(_key(cells["language"]), "")
        if not person["language"]:
            problems.append(_("The language must be English, French or Arabic."))
    try:
        if cells["email"]:
            validate_email(cells["email"])
    except ValidationError:
        problems.append(_("“%(text)s” is not an email address.") % {"text": cells["email"][:60]})
    return person, problems


def is_phone_number(text: str) -> bool:
    return not any(map(str.isalpha, text)) and sum(map(str.isdigit, text)) in PHONE_DIGITS


def _born(text: str, order: Order | None, roster: Roster) -> str:
    readings = readings_of(text)
    if order and order not in readings:
        raise ValueError(_("has its day and month the other way round"))
    if not order and len(set(readings.values())) > 1:
        roster.ambiguous_date = roster.ambiguous_date or text
        return ""
    born = readings[order] if order else next(iter(readings.values()))
    if short_year_is_ambiguous(text, born):
        raise ValueError(_("could be in either century; write the year in full"))
    return born.isoformat()
