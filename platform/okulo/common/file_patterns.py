"""Reads file names by a pattern that a user gave, such as `{number}_{side}_{date}`, where guessing goes wrong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath

from okulo.common.errors import OperatorError
from okulo.common.file_names import SIDE_LETTERS, SIDE_WORDS, stem_of
from okulo.common.name_dates import DATE, dates_in
from okulo.common.wording import translatable

LONGEST_PATTERN = 200
# Where a pattern says that a letter is the side, it may also be French or Spanish.
SIDES = SIDE_WORDS | SIDE_LETTERS | {"d": "right", "g": "left", "i": "left"}
FIELDS = {
    "{number}": r"(?P<number>(?=[^\W_]*-?\d)(?:[^\W_]|-){1,40}?)",
    "{side}": rf"(?P<side>{'|'.join(sorted(SIDES, key=len, reverse=True))})",
    "{date}": rf"(?P<date>{DATE.pattern})",
    "{year}": r"(?P<year>20\d\d|\d\d)",
    "{month}": r"(?P<month>\d\d?)",
    "{day}": r"(?P<day>\d\d?)",
}
WILDCARDS = {"*": ".*?", "{name}": r"(?P<name>\D+?)"}
# Beside a wildcard, a field must not be part of a longer word or number.
EDGES = {"{number}": (r"(?<![^\W_])", r"(?![^\W_]|-\d)"), "{side}": ("(?<![a-z])", "(?![a-z])")}
DATE_PARTS = {"{year}", "{month}", "{day}"}
PART = re.compile(r"(\{[^{}]*\}|[*{}])")
TOO_LONG = translatable("A pattern has at most 200 characters.")
UNKNOWN_PART = translatable("A pattern's parts are {number}, {side}, {date}, {year}, {month}, {day}, {name} and *.")
REPEATED_PART = translatable("A pattern has each part only once. Write * where it comes again.")
PART_OF_A_DATE = translatable("Give {date}, or else all of {year}, {month} and {day}.")


class PatternError(OperatorError):
    """Raised for a pattern that can't be used. Its message is translatable."""


@dataclass(frozen=True)
class Fit:
    """Holds what a pattern found in a path. A `day` that is text could be read two ways."""

    reference: str | None
    eye: str | None
    day: date | str | None
    patient_name: str | None


class Pattern:
    """Describes the end of a camera's paths: the file's name without its extension, after any folders that matter."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_PATTERN:
            raise PatternError(TOO_LONG)
        self.text = text.strip().replace("\\", "/").strip("/")
        fields = [each for each in PART.findall(self.text) if each != "*"]
        if not set(fields) <= {*FIELDS, *WILDCARDS}:
            raise PatternError(UNKNOWN_PART)
        if len(set(fields)) < len(fields):
            raise PatternError(REPEATED_PART)
        if DATE_PARTS.intersection(fields) and ("{date}" in fields or not DATE_PARTS.issubset(fields)):
            raise PatternError(PART_OF_A_DATE)
        names = re.sub(r"\.(?:jpe?g|png|tiff?|dcm|bmp|webp|heic)$", "", self.text, flags=re.IGNORECASE).split("/")
        self._names = [_compile(list(filter(None, PART.split(each)))) for each in names]

    def read(self, path: PurePath) -> Fit | None:
        """Reads a path, or gives None if it doesn't fit."""
        names = [*path.parent.parts, stem_of(path)][-len(self._names) :]
        if len(names) < len(self._names):
            return None
        found: dict[str, str] = {}
        for expression, name in zip(self._names, names, strict=True):
            match = expression.fullmatch(name)
            if match is None:
                return None
            found |= match.groupdict("")
        patient_name = " ".join(re.split(r"[_^,\s]+", found.get("name", ""))).strip()
        return Fit(found.get("number"), SIDES.get(found.get("side", "").lower()), _day(found), patient_name or None)


def _compile(parts: Sequence[str]) -> re.Pattern[str]:
    """Makes each wildcard atomic with what follows it, as `fnmatch` does, so that no pattern is slow on a long name."""
    runs = [""]
    for at, part in enumerate(parts):
        if part in WILDCARDS:
            runs.append(WILDCARDS[part])
            continue
        before, after = EDGES.get(part, ("", ""))
        runs[-1] += before if at and parts[at - 1] == "*" else ""
        runs[-1] += FIELDS.get(part) or re.escape(part)
        runs[-1] += after if at + 1 < len(parts) and parts[at + 1] in WILDCARDS else ""
    runs[-1] += r"\Z"
    return re.compile("".join(f"(?>{run})" for run in runs), re.IGNORECASE | re.DOTALL)


def _day(found: dict[str, str]) -> date | str | None:
    if "year" in found:
        with suppress(ValueError):
            return date(2000 + int(found["year"][-2:]), int(found["month"]), int(found["day"]))
    return next(iter(dates_in(found.get("date", ""))), None)


def pattern_like(path: PurePath, reference: str | None) -> str:
    """Writes down how a path was read unaided, as a pattern for the user to correct."""
    sides = "|".join(sorted(SIDE_WORDS | SIDE_LETTERS, key=len, reverse=True))
    searches = {
        "{number}": re.compile(rf"(?<![^\W_]){re.escape(reference)}(?!\d)" if reference else "(?!)"),
        "{date}": DATE,
        "{side}": re.compile(rf"(?<![a-z{{])(?:{sides})(?![a-z])", re.IGNORECASE),
    }
    names = []
    for given in reversed([*path.parent.parts, stem_of(path)]):
        name = PART.sub("*", given)
        for field, search in list(searches.items()):
            name, count = search.subn(field, name, count=1)
            if count:
                del searches[field]
        # Whatever else a name holds may differ from file to file.
        parts = (each if each in FIELDS else re.sub(r"[^\W_](?:.*[^\W_])?", "*", each) for each in PART.split(name))
        names.append(re.sub(r"\*+", "*", "".join(parts)))
    while len(names) > 1 and "{" not in names[-1]:
        names.pop()
    return "/".join(reversed(names))
