"""Judges whether two sets of details are one person's. Imports, visits and corrections all go by this."""

from enum import IntEnum, auto

from okulo.people import record_numbers
from okulo.people.identity import Identity, birth_year_of
from okulo.people.names import plain_words, sound_alike
from okulo.people.phones import numbers_of, same_number

# An age is often a year or two out, and a list that gives ages may be a year or two old.
YEARS_OF_DOUBT = 2
IDENTIFYING = ("name", "reference", "date_of_birth", "year_of_birth", "sex", "phone", "village", "email")


class Likeness(IntEnum):
    """How like one person two sets of details are, the likest first."""

    SAME = auto()
    # Only someone who knows them can tell.
    UNSURE = auto()
    # Two people, unless a detail is wrong.
    SIMILAR = auto()
    DIFFERENT = auto()


def compare(first: Identity, second: Identity) -> Likeness:
    one = first.get("reference")
    other = second.get("reference")
    if not (one and other):
        return _by_details(first, second)
    if not share_a_record_number(first, second):
        has_proof = _share_a_birthday(first, second) or _share_a_phone(first, second)
        is_similar = has_proof and _by_details(first, second) != Likeness.DIFFERENT
        return Likeness.SIMILAR if is_similar else Likeness.DIFFERENT
    is_exact = record_numbers.strictly(one) == record_numbers.strictly(other)
    if not (has_a_name(first) and has_a_name(second)):
        return Likeness.SAME if is_exact and not _contradict(first, second) else Likeness.UNSURE
    if _have_like_names(first, second):
        return Likeness.UNSURE if _contradict(first, second) else Likeness.SAME
    return Likeness.UNSURE if is_exact else Likeness.DIFFERENT


def may_be_one_person(first: Identity, second: Identity) -> bool:
    """Says whether nothing speaks against it, where something else, such as a code, says that they are one."""
    if _contradict(first, second):
        return False
    if not (has_a_name(first) and has_a_name(second)):
        return True
    shorter, longer = sorted((set(_words(first)), set(_words(second))), key=len)
    return shorter <= longer or _have_like_names(first, second)


def share_a_record_number(first: Identity, second: Identity) -> bool:
    numbers = {record_numbers.loosely(each.get("reference") or "") for each in (first, second)}
    return len(numbers) == 1 and "" not in numbers


def has_a_name(identity: Identity) -> bool:
    """Says whether there is a real name. A camera's files are registered with the record number in its place."""
    return bool(identity.get("name")) and identity["name"] != identity.get("reference")


def are_identical(first: Identity, second: Identity) -> bool:
    """Says whether two sets of details give, and leave out, just the same about who someone is."""
    return all(first.get(name) == second.get(name) for name in IDENTIFYING)


def _by_details(first: Identity, second: Identity) -> Likeness:
    birthday = _share_a_birthday(first, second)
    phone = _share_a_phone(first, second)
    if _contradict(first, second):
        is_a_slip = (birthday or phone) and _words(first) == _words(second)
        return Likeness.SIMILAR if is_a_slip else Likeness.DIFFERENT
    phones_differ = not phone and bool(numbers_of(first) and numbers_of(second))
    if not (birthday or phone):
        return Likeness.DIFFERENT if phones_differ else _by_name_alone(first, second)
    # A father and his son may have the same two names the other way round, and the same phone.
    if _words(first) == _words(second) or (birthday and sorted(_words(first)) == sorted(_words(second))):
        return Likeness.UNSURE if phones_differ else Likeness.SAME
    if _have_like_names(first, second):
        # So may twins have names that sound alike.
        return Likeness.DIFFERENT if phones_differ else Likeness.UNSURE
    return Likeness.SIMILAR if birthday and phone else Likeness.DIFFERENT


def _by_name_alone(first: Identity, second: Identity) -> Likeness:
    villages = [plain_words(each.get("village") or "") for each in (first, second)]
    if sorted(_words(first)) != sorted(_words(second)) or (all(villages) and villages[0] != villages[1]):
        return Likeness.DIFFERENT
    have_age_and_village = all(villages) and birth_year_of(first) and birth_year_of(second)
    if are_identical(first, second) or (have_age_and_village and _words(first) == _words(second)):
        return Likeness.SAME
    return Likeness.UNSURE


def _contradict(first: Identity, second: Identity) -> bool:
    if first.get("sex") and second.get("sex") and first["sex"] != second["sex"]:
        return True
    one = birth_year_of(first)
    other = birth_year_of(second)
    if not (one and other):
        return False
    if first.get("date_of_birth") and second.get("date_of_birth"):
        return not _share_a_birthday(first, second)
    return abs(one - other) > YEARS_OF_DOUBT


def _words(identity: Identity) -> list[str]:
    return plain_words(identity.get("name") or "")


def _have_like_names(first: Identity, second: Identity) -> bool:
    return _words(first) == _words(second) or sound_alike(first.get("name") or "", second.get("name") or "")


def _share_a_birthday(first: Identity, second: Identity) -> bool:
    return bool(first.get("date_of_birth")) and str(first["date_of_birth"]) == str(second.get("date_of_birth"))


def _share_a_phone(first: Identity, second: Identity) -> bool:
    return any(same_number(one, other) for one in numbers_of(first) for other in numbers_of(second))
