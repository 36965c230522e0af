"""Fills in what is known of a person from another account of them, as an import or a merge does."""

from typing import Any

from okulo.people.details import MOST_PHONES
from okulo.people.identity import Identity, birth_year_of
from okulo.people.likeness import YEARS_OF_DOUBT, has_a_name
from okulo.people.names import plain_words
from okulo.people.phones import phones_of, same_number
from okulo.people.record_numbers import loosely

PHONES = ("phone", "other_phones")
BIRTH = ("date_of_birth", "year_of_birth")


def fill_in(known: Identity, given: Identity, *, overwrite: bool = False) -> tuple[dict[str, Any], list[str]]:
    """Adds to what is known of a person. Returns the result, and the names of the given details that weren't taken.

    Nothing known is replaced without `overwrite`, except by a later screening or a refusal of messages.
    """
    joint = {name: value for name, value in known.items() if value}
    passed_over = []
    for name, value in given.items():
        if name in {*PHONES, *BIRTH, "unchecked"} or not value or _is_no_news(name, joint.get(name), value):
            continue
        is_newer = name in {"last_screened_on", "listed_as"} or (name, value) == ("messages", "no")
        is_placeholder = name == "name" and not has_a_name(known)
        if name not in joint or is_newer or is_placeholder or (overwrite and name != "messages"):
            joint[name] = value
        else:
            passed_over.append(name)
    passed_over += _fill_in_birth(joint, given, overwrite=overwrite)
    passed_over += _fill_in_phones(joint, given, overwrite=overwrite)
    _fill_in_unchecked(joint, known, given)
    return joint, passed_over


def _is_no_news(name: str, known: Any, given: Any) -> bool:  # noqa: ANN401
    if known is None:
        return False
    if name == "reference":
        return loosely(known) == loosely(given)
    if name == "last_screened_on":
        return bool(given <= known)
    return bool(known == given) or plain_words(str(known)) == plain_words(str(given))


def _fill_in_birth(joint: dict[str, Any], given: Identity, *, overwrite: bool) -> list[str]:
    name = next((name for name in BIRTH if given.get(name)), None)
    if name is None or given[name] == joint.get(name):
        return []
    known_year = birth_year_of(joint)
    agrees = known_year and abs(known_year - (birth_year_of(given) or 0)) <= YEARS_OF_DOUBT
    if agrees and name == "year_of_birth":
        return []
    if known_year and not overwrite and (not agrees or "date_of_birth" in joint):
        return [name]
    for each in BIRTH:
        joint.pop(each, None)
    joint[name] = given[name]
    return []


def _fill_in_phones(joint: dict[str, Any], given: Identity, *, overwrite: bool) -> list[str]:
    """Keeps every number. A new one becomes the main one only with `overwrite`."""
    known = phones_of(joint)
    new = [each for each in phones_of(given) if not any(same_number(each, other) for other in known)]
    if not new:
        return []
    joint["phone"], *others = [*new, *known] if overwrite else [*known, *new]
    if others:
        joint["other_phones"] = others[: MOST_PHONES - 1]
    return ["other_phones"] if len(others) >= MOST_PHONES else []


def _fill_in_unchecked(joint: dict[str, Any], known: Identity, given: Identity) -> None:
    """Keeps what couldn't be read only while there is nothing better."""
    unchecked = {name: text for name, text in given.get("unchecked", {}).items() if name not in joint}
    unchecked |= {name: text for name, text in known.get("unchecked", {}).items() if joint.get(name) == known.get(name)}
    joint.pop("unchecked", None)
    if unchecked:
        joint["unchecked"] = unchecked
