"""Turns a roster's table into people. A cell that can't be used is set aside, and holds up neither row nor file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID, uuid5

from okulo.campaigns.models import Campaign
from okulo.exchange.roster import cells
from okulo.exchange.roster.columns import NAME_PARTS, key_of
from okulo.exchange.roster.outcomes import Outcome, Why
from okulo.exchange.roster.sheet import BETWEEN_CELLS, Sheet
from okulo.people.birth_dates import Order
from okulo.people.details import (
    LONGEST,
    LONGEST_UNCHECKED,
    MOST_PHONES,
    before_birth,
    choices_for,
    problem_with,
    set_aside,
)
from okulo.people.names import plain_words
from okulo.people.phones import split_phones

MOST_NEW_CLINICS = 500
LONGEST_CLINIC_NAME = 120
DATES = ("date_of_birth", "last_screened_on", "diabetes_since")
# The detail that a column gives, where that has another name.
DETAILS = {"age": "year_of_birth", "diabetes_years": "diabetes_since", "status": "listed_as"}
TOTAL = re.compile(r"(grand |sous |sub ?)?(totals?|totaux|المجموع|الاجمالي)\b")
REMARK = re.compile(r"(page|printed|generated|exported|source|notes?|end of|imprime)\b")
LOST_LETTERS = re.compile("\\?\\?|\\w\\?\\w|[\0\ufffd]|[ÃØÙ][\x80-\xbf]")


@dataclass(slots=True)
class Row:
    """One row of a roster, and once it has been sorted, what becomes of it."""

    line: int
    identity: dict[str, Any]
    why: Why | None = None
    outcome: Outcome = Outcome.SKIPPED
    # Whom it is, or for a row in doubt, whom it may be.
    person_id: UUID | None = None
    # An earlier row that holds the same person, or may.
    like_line: int | None = None
    changed: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()
    # Recognises a row in doubt when it is imported again.
    digest: str = ""

    @property
    def is_untidy(self) -> bool:
        return "unchecked" in self.identity or bool(self.passed_over)


class RowReader:
    """Reads the rows of one sheet, for one campaign."""

    def __init__(self, sheet: Sheet, campaign: Campaign, order: Order | None, *, may_add_clinics: bool) -> None:
        self.sheet = sheet
        self.campaign = campaign
        self.may_add_clinics = may_add_clinics
        self.clinics = {key_of(name): site for site, name in choices_for("home_clinic", campaign)}
        self.languages = {key_of(each): pair[0] for pair in choices_for("language", campaign) for each in pair}
        self.new_clinics: dict[str, str] = {}
        self.places = [(place, column) for place, column in enumerate(sheet.columns) if column]
        dated = [place for place, column in self.places if column in DATES]
        dates = dict.fromkeys(cell for place in dated for cell in sheet.cells(place))
        shown, ambiguous = cells.date_order_in(dates, (sheet.headings[place] for place in dated))
        self.order = order or shown
        self.ambiguous_date = "" if order else ambiguous
        # Most cells recur, and rows that share a value then share its memory too.
        self.details_in = lru_cache(maxsize=65_536)(self._details_in)

    def rows(self) -> Iterator[Row]:
        """Yields each row, and empties the sheet as it goes."""
        lines = self.sheet.lines
        lines.reverse()
        while lines:
            line, text = lines.pop()
            yield self._row(line, text.split(BETWEEN_CELLS))

    def _row(self, line: int, texts: list[str]) -> Row:
        given: dict[str, list[str]] = {}
        for place, column in self.places:
            if place < len(texts) and texts[place]:
                given.setdefault(column, []).append(texts[place])
        identity = self._identity(given)
        if self._is_nobody(identity, texts):
            return Row(line, {"name": " ".join(filter(None, texts))[:LONGEST_UNCHECKED]}, Why.NOBODY)
        if any(texts[len(self.sheet.headings) :]):
            # The cells may all be one column out, so the whole row goes to whoever settles it.
            return Row(line, set_aside(identity | {"row": ", ".join(texts)}, {"row": ""}), Why.EXTRA_CELLS)
        if "name" not in identity:
            return Row(line, identity, Why.NO_NAME)
        return Row(line, identity, Why.LOST_LETTERS if LOST_LETTERS.search(identity["name"]) else None)

    def _identity(self, given: dict[str, list[str]]) -> dict[str, Any]:
        identity: dict[str, Any] = {}
        unchecked: dict[str, str] = {}
        parts = [part for column in NAME_PARTS for part in given.pop(column, ())]
        name = " ".join(cells.unmarked(" ".join(parts)).split())
        if any(map(str.isalpha, name)) and not cells.is_blank(name):
            identity["name"] = name[: LONGEST["name"]]
        elif LOST_LETTERS.search(name):
            unchecked["name"] = name[:LONGEST_UNCHECKED]
        if "phone" in given:
            self._add_phones(given.pop("phone"), identity, unchecked)
        for column, texts in given.items():
            read = self._details_in if column == "reference" else self.details_in
            details, unusable = read(column, ", ".join(texts))
            # A year of birth that is given counts for more than one worked out from an age.
            identity = details | identity if column in DETAILS else identity | details
            unchecked |= unusable
        if "date_of_birth" in identity:
            identity.pop("year_of_birth", None)
        if unchecked:
            identity["unchecked"] = unchecked
        problems = before_birth(identity)
        return set_aside(identity, problems) if problems else identity

    def _add_phones(self, texts: list[str], identity: dict[str, Any], unchecked: dict[str, str]) -> None:
        whole = [each for each in map(cells.unmarked, texts) if not cells.is_blank(each) and each.strip("0")]
        phones: list[str] = []
        wrong = []
        for text in whole:
            for part in [text] if cells.ROUNDED.fullmatch(text) else split_phones(text):
                if len(phones) == MOST_PHONES or problem_with("phone", part, self.campaign):
                    wrong.append(part)
                elif part not in phones:
                    phones.append(part)
        if phones:
            identity["phone"] = phones[0]
        if phones[1:]:
            identity["other_phones"] = phones[1:]
        if wrong:
            unchecked["phone"] = " / ".join(wrong)[:LONGEST_UNCHECKED]

    def _details_in(self, column: str, cell: str) -> tuple[dict[str, Any], dict[str, str]]:
        """Gives the details in a cell, and what of it couldn't be used."""
        text = cells.unmarked(cell)
        if cells.is_blank(text):
            return {}, {}
        name = DETAILS.get(column, column)
        unusable = {name: text[:LONGEST_UNCHECKED]}
        try:
            details = cells.birth_of(text, self.order) if name == "date_of_birth" else {name: self._value(column, text)}
        except ValueError:
            return {}, unusable
        details = {name: value for name, value in details.items() if value}
        if column != "home_clinic" and any(problem_with(*detail, self.campaign) for detail in details.items()):
            return {}, unusable
        has_lost_its_day = name == "date_of_birth" and name not in details and not text.isdecimal()
        return details, unusable if has_lost_its_day else {}

    def _value(self, column: str, text: str) -> object:
        match column:
            case "age" | "diabetes_years":
                return cells.year_from_count(text)
            case "diabetes_since":
                return cells.day_of(text, self.order).year
            case "last_screened_on":
                return cells.day_of(text, self.order).isoformat()
            case "home_clinic":
                return self._clinic(text)
            case "reference" if cells.ROUNDED.fullmatch(text):
                raise ValueError(text)
            case "language" if key_of(text) in self.languages:
                return self.languages[key_of(text)]
        return cells.meaning(column, text) if column in cells.MEANINGS else text

    def _clinic(self, name: str) -> str:
        """Gives a site's id. One that the campaign lacks is given the id under which the import will add it."""
        key = key_of(name)
        if key not in self.clinics:
            if not self.may_add_clinics or len(self.new_clinics) == MOST_NEW_CLINICS or len(name) > LONGEST_CLINIC_NAME:
                raise ValueError(name)
            self.clinics[key] = str(uuid5(self.campaign.id, f"clinic {key}"))
            self.new_clinics[self.clinics[key]] = name.replace("\0", "")
        return self.clinics[key]

    def _is_nobody(self, identity: Mapping[str, Any], texts: list[str]) -> bool:
        """Recognises a total, a remark under the table, or the headings again."""
        if "phone" in identity or "date_of_birth" in identity or "sex" in identity:
            return False
        filled = [text for text in texts if text]
        label = " ".join(plain_words(identity.get("name") or " ".join(filled)))
        if TOTAL.match(label) or (len(filled) == 1 and REMARK.match(label) and re.search(r"[\d:]", filled[0])):
            return True
        return texts[: len(self.sheet.headings)] == self.sheet.headings or not (
            identity or any(map(str.isalpha, label))
        )
