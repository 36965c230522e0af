"""Holding each reader's grades, the final grade and the model's result against what the hospital then found."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db.models import prefetch_related_objects
from django.utils import timezone

from okulo.accounts.models import User
from okulo.care.models import Comparison, Fact, Scored
from okulo.care.records import Chart
from okulo.clinical.findings import SIDES, Stage
from okulo.clinical.model_results import Triage
from okulo.clinical.record import HOSPITAL_REPORTS, Happening
from okulo.clinical.verdicts import EITHER_EYE, Call, Gravity, Photographed, Report, judge, pair_up
from okulo.grading.models import FinalGrade, Reading
from okulo.screening.models import Visit


def score(charts: Sequence[Chart]) -> None:
    """Brings the comparisons of people's visits up to date with their records. Call with the people locked."""
    read = [visit for chart in charts for visit in chart.visits if chart.readings[visit]]
    stored = {_identity(each): each for each in Comparison.objects.filter(visit__in=read)}
    prefetch_related_objects([report for chart in charts for report in _reports(chart)], "eyes")
    wanted = {_identity(each): each for chart in charts for each in _comparisons(chart)}
    if outdated := [each.id for identity, each in stored.items() if identity not in wanted]:
        Comparison.objects.filter(id__in=outdated).delete()
    Comparison.objects.bulk_create(each for identity, each in wanted.items() if identity not in stored)


def note_seen(reader: User, visit_id: UUID) -> None:
    """Notes that a reader has looked at what the hospital made of their grade, so that it is no longer news."""
    Comparison.objects.news_for(reader).filter(visit=visit_id).update(seen_at=timezone.now())


def _identity(comparison: Comparison) -> tuple[object, ...]:
    columns = ("visit_id", "fact_id", "examined_on", "scored", "reading_id", "verdict")
    return tuple(getattr(comparison, name) for name in columns)


def _reports(chart: Chart) -> list[Fact]:
    return [fact for fact in chart.facts if fact.what in HOSPITAL_REPORTS]


def _comparisons(chart: Chart) -> Iterator[Comparison]:
    facts = {fact.id: fact for fact in _reports(chart)}
    found = {fact.id: Call.of({each.eye: each.finding() for each in fact.eyes.all()}) for fact in facts.values()}
    if not any(call.eyes for call in found.values()):
        return
    reports = [
        Report(fact.id, fact.at, bool(found[fact.id].eyes), treated=fact.what == Happening.TREATED)
        for fact in facts.values()
    ]
    referred = {visit for visit, step in chart.plan().by_visit.items() if step.decision.kind.is_referral}
    visits = [
        Photographed(visit.id, visit.captured_at, visit.id in referred)
        for visit in chart.visits.values()
        if chart.readings[visit.id]
    ]
    for visit_id, fact_id in pair_up(visits, reports).items():
        visit = chart.visits[visit_id]
        fact = facts[fact_id]
        for scored, reading, call in _calls(visit, chart.readings[visit_id], fact):
            if verdict := judge(call, found[fact_id], _own_eyes(visit)):
                yield Comparison(
                    campaign_id=visit.campaign_id,
                    visit=visit,
                    fact=fact,
                    examined_on=timezone.localdate(fact.at),
                    scored=scored,
                    reading=reading,
                    reader_id=reading.reader_id if reading and scored == Scored.READER else None,
                    verdict=verdict,
                )


def _calls(visit: Visit, readings: Sequence[Reading], report: Fact) -> Iterator[tuple[Scored, Reading | None, Call]]:
    """Yields all that was said of a visit as it now is. An amendment made after the examination improves no score."""
    current = {each.id: each for each in readings if each.revision == visit.case.revision}

    def before_hindsight(reading: Reading) -> Reading:
        while reading.amends_id in current and reading.created_at > report.at:
            reading = current[reading.amends_id]
        return reading

    last_by_reader = {each.reader_id: each for each in current.values() if before_hindsight(each) == each}
    for reader_id, reading in last_by_reader.items():
        if reader_id:
            yield Scored.READER, reading, Call.of(reading.findings())
    for reading in current.values():
        if hasattr(reading, "final"):
            standing = before_hindsight(reading)
            yield Scored.FINAL, standing, Call.of(standing.findings())
            yield Scored.MODEL, None, model_call(reading.final)


def model_call(final: FinalGrade) -> Call:
    """Reads what the model made of a visit, at the threshold of the day. A referral names no eye."""
    if final.model_stage is None:
        return Call({})
    if final.model_routine:
        return Call(dict.fromkeys(_own_eyes(final.visit), Gravity.NOT_REFERABLE))
    if final.triage_anyway == Triage.URGENT or final.model_stage == Stage.PROLIFERATIVE:
        return Call({EITHER_EYE: Gravity.URGENT})
    referred = final.triage_anyway in {Triage.REFER, Triage.ROUTINE} or final.model_stage >= Stage.MODERATE
    return Call({EITHER_EYE: Gravity.REFERABLE} if referred else {})


def _own_eyes(visit: Visit) -> list[str]:
    return [side for side in SIDES if side not in visit.absent_eyes]
