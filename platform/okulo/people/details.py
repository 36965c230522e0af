"""Checks a person's details, wherever they come from, and puts them into words."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Campaign
from okulo.clinical.context import Diabetes
from okulo.clinical.person_status import PersonStatus
from okulo.common.errors import Refusal, RefusedError
from okulo.people.birth_dates import OLDEST_AGE
from okulo.people.identity import EARLIEST_BIRTH_YEAR, Identity, birth_year_of
from okulo.people.models import Sex
from okulo.people.names import plain_words
from okulo.people.phones import is_phone_number

LABELS = {
    "name": gettext_lazy("Name"),
    "reference": gettext_lazy("Record number"),
    "sex": gettext_lazy("Sex"),
    "date_of_birth": gettext_lazy("Date of birth"),
    "year_of_birth": gettext_lazy("Year of birth"),
    "phone": gettext_lazy("Phone"),
    "other_phones": gettext_lazy("Other phones"),
    "email": gettext_lazy("Email"),
    "village": gettext_lazy("Village or address"),
    "home_clinic": gettext_lazy("Home clinic"),
    "language": gettext_lazy("Language"),
    "messages": gettext_lazy("Agrees to messages"),
    "diabetes": gettext_lazy("Diabetes"),
    "diabetes_since": gettext_lazy("Year of diagnosis"),
    "last_screened_on": gettext_lazy("Last screening elsewhere"),
    "listed_as": gettext_lazy("Status in a roster"),
    "row": gettext_lazy("Row"),
}
ANSWERS = (("yes", gettext_lazy("Yes")), ("no", gettext_lazy("No")))
LONGEST = {"name": 500, "reference": 500, "village": 200, "email": 254, "phone": 40}
LONGEST_UNCHECKED = 200
MOST_PHONES = 6
DAYS = ("date_of_birth", "last_screened_on")
YEARS = ("year_of_birth", "diabetes_since")


def choices_for(name: str, campaign: Campaign) -> list[tuple[str, Any]]:
    """Lists the values that a detail may have, with their labels. It is empty for a detail that is typed."""
    lists: dict[str, Callable[[], Any]] = {
        "sex": lambda: Sex.choices,
        "diabetes": Diabetes.choices,
        "listed_as": PersonStatus.choices,
        "messages": lambda: ANSWERS,
        "language": lambda: languages_of(campaign.id).items(),
        "home_clinic": lambda: campaign.site_set.values_list("id", "name"),
    }
    return [(str(value), label) for value, label in lists[name]()] if name in lists else []


def problems_in(identity: Identity, campaign: Campaign) -> dict[str, str]:
    """Says what is wrong with each detail that can't be right."""
    problems = {}
    for name, value in identity.items():
        if value and (problem := problem_with(name, value, campaign)):
            problems[name] = problem
    return problems | before_birth({name: value for name, value in identity.items() if name not in problems})


def new_problems(campaign: Campaign, before: Identity, after: Identity) -> dict[str, str]:
    """Checks the details that change. One that was stored wrong long ago doesn't hold up another's correction."""
    problems = problems_in(after, campaign)
    return {name: problem for name, problem in problems.items() if str(after[name]) != str(before.get(name))}


def refuse_problems(problems: dict[str, str]) -> None:
    if problems:
        raise RefusedError(Refusal.invalid, " ".join(f"{LABELS[name]}: {text}" for name, text in problems.items()))


def problem_with(name: str, value: Any, campaign: Campaign) -> str:  # noqa: ANN401 - one rule for each detail
    """Says what is wrong with one detail, or nothing."""
    if name in LONGEST and len(value) > LONGEST[name]:
        return _("This is too long.")
    match name:
        case "name" if not plain_words(value):
            return _("The name is missing.")
        case "phone" if not is_phone_number(value, campaign.country):
            return _("This is not a phone number. For one in another country, begin with + and its code.")
        case "other_phones" if len(value) >= MOST_PHONES:
            return _("This is too long.")
        case "other_phones":
            return max(problem_with("phone", each, campaign) for each in value)
        case _ if name in DAYS + YEARS and not _is_in_living_memory(name, value):
            return _("This must be within the last 120 years, and not in the future.")
        case "email" if not _is_email(value):
            return _("This is not an email address.")
    choices = choices_for(name, campaign) if name not in LONGEST else []
    is_listed = str(value) in dict(choices) or not (choices or name == "home_clinic")
    return "" if is_listed else _("This is not one of the choices.")


def _is_in_living_memory(name: str, value: object) -> bool:
    today = timezone.localdate()
    try:
        day = date(int(str(value)), 1, 1) if name in YEARS else date.fromisoformat(str(value))
    except ValueError, OverflowError:
        return False
    return day <= today and day.year >= max(EARLIEST_BIRTH_YEAR, today.year - OLDEST_AGE)


def _is_email(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return True


def before_birth(identity: Identity) -> dict[str, str]:
    dated = [name for name in ("diabetes_since", "last_screened_on") if identity.get(name)]
    born = (dated and birth_year_of(identity)) or 0
    return {name: _("This is before they were born.") for name in dated if int(str(identity[name])[:4]) < born}


def set_aside(identity: Identity, problems: dict[str, str]) -> dict[str, Any]:
    """Moves wrong details to `unchecked`, where nothing acts on them and staff see them until they are corrected."""
    kept = {name: value for name, value in identity.items() if name not in problems or name == "name"}
    wrong = {name: as_text(identity[name])[:LONGEST_UNCHECKED] for name in problems if name != "name"}
    if "name" in problems:
        kept["name"] = kept["name"][: LONGEST["name"]]
    if wrong:
        kept["unchecked"] = identity.get("unchecked", {}) | wrong
    return kept


def as_text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


class Detail(NamedTuple):
    """One detail as a page shows it."""

    name: str
    label: str
    text: str
    problem: str


def described(identity: Identity, campaign: Campaign) -> list[Detail]:
    """Puts each detail that a person has into words, with any that are wrong or couldn't be used."""
    problems = problems_in(identity, campaign)
    details = []
    for name, label in LABELS.items():
        if identity.get(name):
            text = as_text(identity[name])
            words = dict(choices_for(name, campaign)).get(text, text)
            details.append(Detail(name, str(label), str(words), _("Check this") if name in problems else ""))
        if unchecked := identity.get("unchecked", {}).get(name):
            details.append(Detail(name, str(label), unchecked, _("Couldn't be used")))
    return details
