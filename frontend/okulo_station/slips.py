"""The slip that a person takes away, in their language and the campaign's own words. It needs no connection."""

import re
from dataclasses import dataclass
from datetime import date
from urllib.parse import urljoin

import segno
from django.utils.safestring import SafeString, mark_safe

from okulo.clinical.protocols import Decision
from okulo.clinical.steps import Kind
from okulo.people.codes import code_of
from okulo.station.answers import SlipLanguage
from okulo.station.clock import today
from okulo.station.standing import Standing

BLANK = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Slip:
    words: SlipLanguage
    facts: list[tuple[str, str]]
    found: str
    what_to_do: str
    where: list[tuple[str, str]]
    qr_code: SafeString | None


def slip_for(standing: Standing, decision: Decision, words: SlipLanguage, server: str) -> Slip:
    visit = standing.visit
    person = visit.person
    facts = {
        "name": " · ".join(dict.fromkeys(filter(None, (visit.patient.name, visit.patient.reference)))),
        "code": code_of(person) if person else "",
        "photographed": _day(visit.day, words) if standing.photos else "",
    }
    is_for_hospital = decision.kind.is_referral or decision.kind == Kind.HOSPITAL_CARE
    where = {}
    if is_for_hospital and standing.facility:
        where = {
            "where": standing.facility.name,
            "address": standing.facility.address,
            "phone": standing.facility.phone,
        }
    elif is_for_hospital:
        where = {"where": words.ask_where}
    sentence = words.overdue if is_for_hospital and decision.due_on < today() else words.what_to_do[decision.kind]
    return Slip(
        words=words,
        facts=_labelled(facts, words),
        found=words.found[decision.reason.name],
        what_to_do=_filled(sentence, date=_day(decision.due_on, words)),
        where=_labelled(where, words),
        qr_code=_qr_code(urljoin(server, f"/r/{person}/")) if person else None,
    )


def _labelled(facts: dict[str, str], words: SlipLanguage) -> list[tuple[str, str]]:
    return [(words.labels[name], value) for name, value in facts.items() if value]


def _filled(sentence: str, **values: object) -> str:
    return BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), sentence)


def _day(day: date, words: SlipLanguage) -> str:
    return _filled(words.date, day=day.day, month=words.months[day.month - 1], year=day.year)


def _qr_code(link: str) -> SafeString:
    return mark_safe(segno.make(link, micro=False).svg_inline(omitsize=True))  # noqa: S308 - only the modules' paths
