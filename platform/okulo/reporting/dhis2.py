"""A report's counts as a DHIS2 data value set, under the ids that the programme's own DHIS2 gives them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from django.db import transaction
from django.utils import formats
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.reporting import tallies
from okulo.reporting.ledger import Ledger
from okulo.reporting.measures import MEASURES
from okulo.reporting.models import Dhis2Ids
from okulo.reporting.periods import Period

UID = "[A-Za-z][A-Za-z0-9]{10}"
PARTS = ("numerator", "denominator")
# The keys of a campaign's ids. The others are made by `element_key` and `unit_key`.
DATA_SET = "data_set"
OWN_UNIT = "unit"


def element_key(measure: str, part: str) -> str:
    return f"{measure}_{part}"


def unit_key(site_id: object) -> str:
    return f"unit_{site_id}"


def ids_of(campaign: Campaign) -> dict[str, str]:
    return Dhis2Ids.objects.filter(campaign=campaign).values_list("ids", flat=True).first() or {}


@transaction.atomic
def save_ids(administrator: User, campaign: Campaign, ids: Mapping[str, str]) -> None:
    require(administrator, Ability.administer, campaign.id)
    Dhis2Ids.objects.update_or_create(campaign=campaign, defaults={"ids": {key: ids[key] for key in ids if ids[key]}})
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, "DHIS2 ids")


def periods_to(today: date) -> dict[str, tuple[str, Period]]:
    """Gives the recent months, quarters, halves and years, by DHIS2's code for each, with a label."""
    return {
        code: (label if period.last < today else _("%(period)s, so far") % {"period": label}, period)
        for code, label, period in _recent_periods(today)
    }


def _recent_periods(today: date) -> Iterator[tuple[str, str, Period]]:
    for months, count in {1: 25, 3: 13, 6: 7, 12: 6}.items():
        for back in range(count):
            period = Period.of_months(months, today, back)
            first = period.first
            number = (first.month - 1) // months + 1
            code = {1: f"{number:02}", 3: f"Q{number}", 6: f"S{number}", 12: ""}[months]
            ends = dict.fromkeys(formats.date_format(day, "M Y") for day in (first, period.last))
            yield f"{first.year}{code}", " \N{EN DASH} ".join(ends), period


def data_value_set(
    ids: Mapping[str, str], ledger: Ledger, code: str, period: Period, comment: str = ""
) -> dict[str, Any]:
    """Gives each count that has an id, in the bulk form that `POST /api/dataValueSets` takes.

    DHIS2 adds its units up, so each person is counted under one only: their clinic's, or else the programme's. Zeros
    are sent too, so that a second import corrects the first. DHIS2 keeps the comment beside each value.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for name, by in tallies.breakdowns(ledger, list(MEASURES.values()), tallies.Selection(period)).items():
        for clinic, tally in zip(ledger.clinics, by["clinic"], strict=True):
            unit = ids.get(unit_key(clinic), ids[OWN_UNIT])
            for part, count in zip(PARTS, (tally.yes, tally.whole), strict=True):
                if element := ids.get(element_key(name, part)):
                    counts[element, unit] += count
    remark = {"comment": comment} if comment else {}
    values = [
        _element(element) | {"period": code, "orgUnit": unit, "value": str(count)} | remark
        for (element, unit), count in counts.items()
    ]
    return ({"dataSet": ids[DATA_SET]} if DATA_SET in ids else {}) | {"dataValues": values}


def _element(operand: str) -> dict[str, str]:
    """Reads an element's id, with a category option combination's after a dot if it has one."""
    return dict(zip(("dataElement", "categoryOptionCombo"), operand.split("."), strict=False))
