"""FHIR searches and reads.

A search reads rows, people or reports, in the order of an index, and goes on from where the last page ended. So a page
costs the same however deep it is, and a change made meanwhile loses nothing.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any, Self
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.emr.fhir import lookups, resources
from okulo.emr.fhir.parameters import alternatives, in_period, unreadable
from okulo.emr.models import Report, ReportStatus
from okulo.exchange.fhir import Resource
from okulo.people.models import Person, is_of_the_tray
from okulo.people.search import best_matches

USUAL_COUNT = 50
LARGEST_COUNT = 100
MOST_VALUES = 50
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
OF_ANY = {"_id": "token", "_lastUpdated": "date"}
OF_A_PATIENT = OF_ANY | {"patient": "reference", "subject": "reference", "status": "token"}
# By resource, the type of each parameter that it is searched by.
PARAMETERS = {
    "Patient": OF_ANY
    | {"identifier": "token", "name": "string", "family": "string", "given": "string"}
    | {"birthdate": "date", "gender": "token"},
    "DiagnosticReport": OF_A_PATIENT | {"date": "date"},
    "Observation": OF_A_PATIENT | {"date": "date", "code": "token"},
    "ServiceRequest": OF_A_PATIENT | {"identifier": "token", "intent": "token", "priority": "token"},
}
OF_REPORTS = ("DiagnosticReport", "Observation")
CHAINED = ("patient.identifier", "subject.identifier", "patient:identifier", "subject:identifier")
# These change only how an answer looks, so ignoring some of them finds nobody who shouldn't be found.
OF_THE_ANSWER = (
    "_count",
    "_cursor",
    "_sort",
    "_include",
    "_revinclude",
    "_format",
    "_pretty",
    "_total",
    "_elements",
    "_summary",
)
COLUMNS = {"_lastUpdated": "updated_at", "date": "captured_at"}
FOUND_AS_TEXT = ("name", "family", "given", "birthdate")
# The parameters that are compared with an element of the resource itself.
ELEMENTS = {
    "_id": "id",
    "status": "status",
    "intent": "intent",
    "priority": "priority",
    "gender": "gender",
    "birthdate": "birthDate",
}


@dataclass(frozen=True)
class Caller:
    """Who is asking, in which campaign, and at which address of the API."""

    user: User
    campaign_id: UUID
    base_url: str


@dataclass(frozen=True)
class Cursor:
    """Where a page begins: at a row, and at one of the resources that it gives."""

    at: datetime
    row_id: UUID
    place: int

    def __str__(self) -> str:
        return f"{(self.at - EPOCH) // timedelta(microseconds=1)}.{self.row_id.hex}.{self.place}"

    @classmethod
    def read(cls, text: str) -> Self:
        match = re.fullmatch(r"(-?[0-9]{1,16})\.([0-9a-f]{32})\.([0-9]{1,6})", text)
        if match is None:
            raise unreadable("_cursor")
        return cls(EPOCH + timedelta(microseconds=int(match[1])), UUID(match[2]), int(match[3]))


@dataclass(frozen=True)
class Page:
    """What a search found, what it was asked to include, and where the next page begins."""

    matches: list[Resource]
    included: list[Resource]
    next: Cursor | None


def search(caller: Caller, kind: str, given: Mapping[str, Sequence[str]]) -> Page:
    """Gives one page of a search, and records whose records it holds."""
    require(caller.user, Ability.follow_up, caller.campaign_id)
    query = _Query(caller, kind, given)
    rows = query.rows()
    matches: list[Resource] = []
    shown = {}
    following = query.cursor_at(rows[query.count], 0) if rows[query.count :] else None
    for row, place, resource in query.resources_of(rows[: query.count]):
        if len(matches) == query.count:
            following = query.cursor_at(row, place)
            break
        matches.append(resource)
        shown[row.id] = row
    people = dict.fromkeys(row.person_id if kind in OF_REPORTS else row.id for row in shown.values())
    action = Action.IDENTITY_VIEWED if kind == "Patient" else Action.PERSON_VIEWED
    log.record_each(action, caller.user, [(caller.campaign_id, each) for each in people], "fhir")
    return Page(matches, query.included_with(list(shown.values())), following)


def read(caller: Caller, kind: str, resource_id: str) -> Resource:
    is_plain = re.fullmatch(r"[0-9a-z-]{1,64}", resource_id)
    matches = search(caller, kind, {"_id": [resource_id]}).matches if is_plain else []
    if not matches:
        raise RefusedError(Refusal.not_found)
    return matches[0]


class _Query:
    """One search's parameters. Those that repeat must all match."""

    def __init__(self, caller: Caller, kind: str, given: Mapping[str, Sequence[str]]) -> None:
        self.caller = caller
        self.kind = kind
        self.given = {name: [alternatives(value) for value in values] for name, values in given.items()}
        self._check()
        count = self._last("_count") or str(USUAL_COUNT)
        if not re.fullmatch("[0-9]{1,9}", count):
            raise unreadable("_count")
        self.count = min(max(int(count), 1), LARGEST_COUNT)
        self.cursor = Cursor.read(self._last("_cursor")) if "_cursor" in given else None
        self.people = self._people_named()
        sort = self._last("_sort") or self._usual_sort()
        self.sign = "-" if sort.startswith("-") else ""
        if sort.removeprefix("-") not in COLUMNS.keys() & PARAMETERS[kind]:
            raise unreadable("_sort")
        self.column = COLUMNS[sort.removeprefix("-")]

    def _check(self) -> None:
        """Refuses a parameter that is unknown or empty. Ignoring it would answer with other patients."""
        known = [*PARAMETERS[self.kind], *OF_THE_ANSWER, *(CHAINED if self.kind != "Patient" else ())]
        for name, lists in self.given.items():
            if name not in known:
                words = {"name": name[:40], "names": ", ".join(PARAMETERS[self.kind])}
                raise RefusedError(Refusal.invalid, _("There is no search by “%(name)s”. Use: %(names)s.") % words)
            values = [value for each in lists for value in each]
            if not (all(lists) and all(values)) or len(values) > MOST_VALUES or "\0" in "".join(values):
                raise unreadable(name)
        for values in self.given.get("birthdate", ()):
            values[:] = [value.removeprefix("eq") for value in values]
            if len(values) > 1 or not re.fullmatch(r"\d{4}(-\d\d-\d\d)?", values[0]):
                raise unreadable("birthdate")

    def _usual_sort(self) -> str:
        """Gives a patient's reports newest first, and anything else in the order of the index that finds it."""
        if self.people is not None and self.kind in OF_REPORTS:
            return "-date"
        return "date" if "date" in self.given and "_lastUpdated" not in self.given else "_lastUpdated"

    def _last(self, name: str) -> str:
        return self.given[name][-1][0] if name in self.given else ""

    def _people_named(self) -> set[UUID] | None:
        """Gives the only people whom the search can be about, all of this campaign, or None if it names nobody."""
        campaign_id = self.caller.campaign_id
        finders: dict[str, Callable[[UUID, str], list[Person]]] = {
            "_id": lookups.owners_of,
            "identifier": lookups.by_identifier if self.kind == "Patient" else lookups.by_order_number,
            **dict.fromkeys(("patient", "subject"), lookups.by_reference),
            **dict.fromkeys(CHAINED, lookups.by_identifier),
        }
        found = [
            {person.id for value in values for person in find(campaign_id, value)}
            for name, find in finders.items()
            for values in self.given.get(name, ())
        ]
        if text := " ".join(word for name in FOUND_AS_TEXT for words in self.given.get(name, ()) for word in words):
            found.append({match.person.id for match in best_matches([campaign_id], text[:200])})
        return set.intersection(*found) if found else None

    def rows(self) -> list[Any]:
        """Gives a page's rows, and the first of the next page."""
        rows = self._reports() if self.kind in OF_REPORTS else self._people()
        if self.people is None:
            rows = rows.filter(campaign=self.caller.campaign_id)
        for name, column in COLUMNS.items():
            for values in self.given.get(name, ()):
                rows = rows.filter(reduce(operator.or_, (in_period(name, column, value) for value in values)))
        if self.cursor:
            onward, passed = ("lte", "gt") if self.sign else ("gte", "lt")
            rows = rows.filter(**{f"{self.column}__{onward}": self.cursor.at})
            rows = rows.exclude(**{self.column: self.cursor.at, f"id__{passed}": self.cursor.row_id})
        return list(rows.order_by(self.sign + self.column, f"{self.sign}id")[: self.count + 1])

    def _people(self) -> QuerySet[Any]:
        people = Person.objects.filter(erased_at=None)
        return people.exclude(is_of_the_tray("id")) if self.people is None else people.filter(id__in=self.people)

    def _reports(self) -> QuerySet[Any]:
        # One that was issued before it went back to the tray must still be seen to be withdrawn.
        is_known = Q(version__gt=0) | ~is_of_the_tray("person")
        reports = Report.objects.filter(is_known).exclude(status=ReportStatus.ERASED)
        if self.kind == "Observation":
            reports = reports.filter(version__gt=0)
        else:
            for values in self.given.get("status", ()):
                reports = reports.filter(status__in=values)
            if not self._wants_ended():
                reports = reports.exclude(status=ReportStatus.ENTERED_IN_ERROR)
        return reports if self.people is None else reports.filter(person__in=self.people)

    def _wants_ended(self) -> bool:
        """Says whether to give what has been withdrawn or has ended, as whoever keeps a copy needs."""
        return not self.given.keys().isdisjoint({"_lastUpdated", "_id", "status", "identifier"})

    def cursor_at(self, row: Person | Report, place: int) -> Cursor:
        return Cursor(getattr(row, self.column), row.id, place)

    def resources_of(self, rows: Sequence[Any]) -> Iterator[tuple[Any, int, Resource]]:
        """Yields each resource that matches, with its row and its place among that row's."""
        for row, described in zip(rows, self._described(rows), strict=True):
            cursor = self.cursor
            first = cursor.place if cursor and cursor == self.cursor_at(row, cursor.place) else 0
            for place, resource in enumerate(described[first:], first):
                if self._matches(resource):
                    yield row, place, resource

    @translation.override("en")
    def _described(self, rows: Sequence[Any]) -> list[list[Resource]]:
        match self.kind:
            case "Patient":
                return [[each] for each in resources.patients(rows)]
            case "DiagnosticReport":
                return [[each] for each in resources.diagnostic_reports(rows, self.caller.base_url)]
            case "Observation":
                return resources.observations(rows)
        return resources.service_requests(self.caller.user, rows)

    def _matches(self, resource: Resource) -> bool:
        if _has_ended(resource) and not self._wants_ended():
            return False
        tested = [name for name in self.given if name in {*ELEMENTS, "code"}]
        if self.kind == "ServiceRequest" and "identifier" in self.given:
            tested.append("identifier")
        return all(not _tokens(resource, name).isdisjoint(values) for name in tested for values in self.given[name])

    @translation.override("en")
    def included_with(self, rows: Sequence[Any]) -> list[Resource]:
        asked = [value for values in self.given.get("_include", ()) for value in values]
        if self.kind != "DiagnosticReport" or not any(each.startswith("DiagnosticReport:result") for each in asked):
            return []
        return [each for described in resources.observations(rows) for each in described if not _has_ended(each)]


def _has_ended(resource: Resource) -> bool:
    return resource.get("status") in {"entered-in-error", "completed", "revoked"}


def _tokens(resource: Resource, name: str) -> set[str]:
    """Gives every value of a parameter that finds a resource."""
    if name in ELEMENTS:
        value = resource.get(ELEMENTS[name], "")
        return {value, value[:4]} if name == "birthdate" else {value}
    coded = resource["code"].get("coding", []) if name == "code" else resource.get("identifier", [])
    pairs = [(each.get("system", ""), each.get("code") or each["value"]) for each in coded]
    return {token for system, value in pairs for token in (value, f"{system}|{value}")}
