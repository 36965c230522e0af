"""Reads the record number, side and date that a file's name and folders give. It opens no file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import PurePath

from okulo.common.name_dates import DATE, dates_in

# In English, Latin, French, Spanish and Portuguese.
SIDE_WORDS = {
    **dict.fromkeys(("right", "righteye", "od", "droit", "derecho", "direito"), "right"),
    **dict.fromkeys(("left", "lefteye", "os", "og", "oi", "oe", "gauche", "izquierdo", "esquerdo"), "left"),
}
# These may be someone's initials, so they give way to the words above.
SIDE_LETTERS = dict.fromkeys(("r", "re", "rt"), "right") | dict.fromkeys(("l", "le", "lt"), "left")
# The number after one of these is a person's.
PERSON_WORDS = {"patient", "pat", "pt", "pid", "id", "mrn", "participant", "subject", "person"}
# The number after one of these counts pictures, batches or places, or names a camera.
COUNTING_WORDS = {
    *(
        "img",
        "im",
        "image",
        "dsc",
        "dscn",
        "dscf",
        "pxl",
        "pic",
        "pict",
        "picture",
        "photo",
        "capture",
        "frame",
        "scan",
    ),
    *("file", "screenshot", "eye", "field", "series", "se", "ser", "study", "st", "exam", "visit", "session", "sample"),
    *(
        "batch",
        "export",
        "backup",
        "copy",
        "card",
        "disk",
        "folder",
        "set",
        "part",
        "run",
        "test",
        "tmp",
        "temp",
        "dcim",
    ),
    *("day", "week", "site", "clinic", "camp", "room", "van", "cam", "camera", "nw", "trc", "cr", "afc", "drs"),
}
# A folder named with only these sorts one person's pictures, or everyone's, so the folder above it is asked.
SORTING_WORDS = {
    *("images", "image", "photos", "pictures", "fundus", "retina", "oct", "color", "colour", "macula", "disc", "eye"),
    *(
        "dicom",
        "jpg",
        "jpeg",
        "png",
        "tiff",
        "raw",
        "originals",
        "visit",
        "exam",
        "series",
        "study",
        "field",
        "oeil",
        "ojo",
    ),
}
# The date on such a folder is when it was made.
COPYING_WORDS = {"export", "backup", "copy", "download"}
FOLDERS_READ = 5
# A lower number is as likely to count pictures as people.
LEAST_PLAIN_NUMBER = 100
YEAR_OR_MONTH = r"20[1-3]\d(?:-?(?:0[1-9]|1[0-2]))?"
NESTED_DATE = re.compile(r"(?:^|/)(20[1-3]\d/\d\d/\d\d)/")
DATE_MARK = "\0"
# A record number keeps its prefix and its hyphens, as in T-1001 or 26-0042.
TOKEN = re.compile(r"\0|(?:(?!(?:O[DSGIE]|[RL][ET]?|LEFT)-)[A-Z]{1,4}-(?=\d))?[^\W_]+(?:(?<=\d)-\d{2,}(?![^\W_]))*")
NUMBER_THEN_SIDE = re.compile(
    r"((?<![^\W_])[a-z]{0,4}\d+(?=(?:o[dsgi]|right|left)(?![a-z]))|^\d{1,6}(?=[rl]\d?$))", re.IGNORECASE
)
SIDE_THEN_NUMBER = re.compile(r"(o[dsgi]|right|left|[rl]e)\d[a-z\d-]*|([rl])\d\d?")
FOLDER_NUMBER = re.compile(r"(?:[A-Z]{1,4}-?)?\d[\d-]{2,}[A-Z]?")


@dataclass(frozen=True)
class Naming:
    """Holds what a path says. A `day` that is text could be read two ways."""

    reference: str | None = None
    eye: str | None = None
    day: date | str | None = None
    # Whether the record number is a folder's, and not in the file's own name.
    by_folder: bool = False
    # The nearest folder that does more than sort pictures by side, date or kind.
    home: PurePath | None = None
    # Only a pattern can tell a person's name from the other words in a file's.
    patient_name: str | None = None


@dataclass(frozen=True)
class _Name:
    """Holds the parts of one name. `numbers` are those that stand where a record number would."""

    numbers: tuple[str, ...]
    labelled: str | None
    eye: str | None
    day: date | str | None
    words: tuple[str, ...]


def read_path(path: PurePath) -> Naming:
    """Reads a path, from the file's own name outwards."""
    name = _read_name(stem_of(path))
    folders = [_read_name(each.name) for each in path.parents[:FOLDERS_READ]]
    depth = next((at for at, each in enumerate(folders) if not _only_sorts(each)), len(folders) - 1)
    near = folders[: depth + 1]
    in_name = name.labelled or (_record_number(name.numbers) if name.eye or name.day else None)
    in_folder = _folder_number(near[-1]) if near else None
    reference = _choose(in_name, in_folder)
    sided = [name, *(each for each in near if in_folder or _only_sorts(each) or len(each.words) <= 1)]
    return Naming(
        reference=reference,
        eye=next((each.eye for each in sided if each.eye), None),
        day=name.day or _folder_day(path, folders, depth),
        by_folder=reference != in_name,
        home=path.parents[depth] if near else None,
    )


def stem_of(path: PurePath) -> str:
    """Gives a file's name without its extension. What follows a dot may be part of a date or a DICOM id."""
    return path.stem if re.fullmatch(r"\.[A-Za-z]\w{1,4}", path.suffix) else path.name


def is_low(number: str) -> bool:
    return number.isdecimal() and int(number) < LEAST_PLAIN_NUMBER


def _choose(in_name: str | None, in_folder: str | None) -> str | None:
    if not in_name or not in_folder or in_name == in_folder:
        return in_name or in_folder
    if is_low(in_name):
        return in_folder
    # Either could be the person.
    return None if in_name.startswith("0") else in_name


@lru_cache(maxsize=4096)
def _read_name(text: str) -> _Name:
    tokens = TOKEN.findall(NUMBER_THEN_SIDE.sub(r"\1_", DATE.sub(f"_{DATE_MARK}_", text)))
    sides = _sides(tokens)
    numbers = {
        at: token for at, token in enumerate(tokens) if at not in sides and _is_number(token, tokens[at - 1 : at])
    }
    labelled = (token for at, token in numbers.items() if _label(token, tokens[at - 1 : at]) in PERSON_WORDS)
    # What follows the side counts pictures. So does what follows a date, unless only it lies before the side.
    marks = [
        at for at, token in enumerate(tokens) if token == DATE_MARK and (not sides or at > min(numbers, default=0))
    ]
    end = min([*sides, *marks], default=len(tokens))
    found = set(sides.values())
    days = dates_in(text)
    return _Name(
        numbers=tuple(token for at, token in numbers.items() if at < end),
        labelled=next(labelled, None),
        eye=found.pop() if len(found) == 1 else None,
        day=days.pop() if len(days) == 1 else " ".join(sorted(map(str, days))) or None,
        words=tuple(token for at, token in enumerate(tokens) if at not in sides and token != DATE_MARK),
    )


def _sides(tokens: Sequence[str]) -> dict[int, str]:
    """Finds the tokens that name a side, by position."""
    plain = [each.lower() for each in tokens]
    plain = [match[1] or match[2] if (match := SIDE_THEN_NUMBER.fullmatch(each)) else each for each in plain]
    by_word = {at: SIDE_WORDS[each] for at, each in enumerate(plain) if each in SIDE_WORDS}
    return by_word or {at: SIDE_LETTERS[each] for at, each in enumerate(plain) if each in SIDE_LETTERS}


def _prefix(token: str) -> str:
    return re.split(r"[\d-]", token, maxsplit=1)[0].lower()


def _label(token: str, before: Sequence[str]) -> str:
    """Gives the word that says what a number is: its own prefix, or else a word just before it."""
    return _prefix(token) or "".join(filter(str.isalpha, before)).lower()


def _is_number(token: str, before: Sequence[str]) -> bool:
    """Tells whether a token could be a record number."""
    label = _label(token, before)
    digits = sum(map(str.isdecimal, token))
    if not digits or label in COUNTING_WORDS:
        return False
    # Such as f1, v2 or 45deg.
    return token.isdecimal() or digits >= 3 or _prefix(token) in {*PERSON_WORDS, "p"}


def _record_number(numbers: Sequence[str]) -> str | None:
    """Picks the record number. Where it could be either of two it is both, so that two people are never made one."""
    plain = [each for each in numbers if not (is_low(each) and len(each) <= 3)]
    return "_".join(plain or numbers) or None


def _only_sorts(folder: _Name) -> bool:
    return all(is_low(word) or (_prefix(word) in SORTING_WORDS) for word in folder.words)


def _folder_number(folder: _Name) -> str | None:
    """Gives the record number of a folder that is one person's, such as `7001` or `7001 Ama Mensah`."""
    if not COUNTING_WORDS.isdisjoint(set(map(str.lower, folder.words)) - SORTING_WORDS):
        return None
    if folder.labelled or len(folder.numbers) != 1:
        return folder.labelled
    number = folder.numbers[0]
    if is_low(number) or not FOLDER_NUMBER.fullmatch(number) or re.fullmatch(YEAR_OR_MONTH, number):
        return None
    # A camera's own folders are like 100CANON or 100_PANA, and a place's like Kumasi 2041.
    has_a_name = len(number) > 3 and (folder.words[0] == number or len(folder.words) > 2)
    return number if len(folder.words) == 1 or has_a_name else None


def _folder_day(path: PurePath, folders: Sequence[_Name], depth: int) -> date | str | None:
    """Gives the date of the nearest dated folder. Further out than the person's, only a bare date is believed."""
    if nested := NESTED_DATE.search("/".join(path.parts[-FOLDERS_READ - 2 :])):
        return next(iter(dates_in(nested[1].replace("/", "-"))), None)
    for at, folder in enumerate(folders):
        is_a_copy = not COPYING_WORDS.isdisjoint(map(str.lower, folder.words))
        if folder.day and not is_a_copy and (at <= depth + 1 or not folder.words):
            return folder.day
    return None
