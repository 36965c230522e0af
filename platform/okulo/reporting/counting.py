"""How one person's history counts towards each measure. These are pure functions, and the only such rules."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from okulo.care.facts import SPOKEN_WITH
from okulo.clinical.history import NEVER, History, PastVisit, Referral, absences_of, referrals_of
from okulo.clinical.record import Happening
from okulo.clinical.steps import REFERRALS, Kind
from okulo.reporting.measures import Answer, Unit

DAY = timedelta(days=1)
YEAR = timedelta(days=365)
YOUNGEST = 12
GRACE = timedelta(weeks=6)
COME_WITHIN = timedelta(weeks=13)
RESULT_WITHIN = timedelta(weeks=3)
SEE_URGENT_WITHIN = timedelta(weeks=6)
SEE_ROUTINE_WITHIN = timedelta(weeks=13)
LOST_AFTER = timedelta(days=90)

# A first day, and the first day after the end.
type Span = tuple[date, date]


class Entry(NamedTuple):
    """One thing that is counted, with its answer for each measure of its unit. It lies within one calendar year."""

    unit: Unit
    first: date
    last: date
    answers: dict[str, Answer]


def entries_of(history: History, today: date) -> Iterator[Entry]:
    """Yields all that a person adds to the measures, as things stand today."""
    screenings = [visit for visit in history.visits if visit.has_photograph]
    absences = absences_of(history)
    yield from _coverage(history, screenings, absences, today)
    yield from _invitations(history, screenings, absences, today)
    for visit in screenings:
        yield Entry(Unit.SCREENINGS, visit.on, visit.on, _of_screening(history, visit, absences, today))
    for referral in referrals_of(history):
        yield Entry(Unit.REFERRALS, referral.on, referral.on, _of_referral(referral, today))


def _in_time(done_on: date | None, deadline: date, today: date, ended_on: date | None) -> Answer:
    """Says whether something was done by its deadline. A need that ended after the deadline was still missed."""
    if done_on and done_on <= deadline:
        return Answer.YES
    if not done_on and ended_on and ended_on <= deadline:
        return Answer.LEFT_OUT
    return Answer.TOO_EARLY if today <= deadline else Answer.NO


def _left_on(absences: list[Span], since: date, deadline: date) -> date | None:
    """Gives the day on which a person left, if they were still away at a deadline."""
    return next((max(left, since) for left, back in absences if left <= deadline < back), None)


def _coverage(history: History, screenings: list[PastVisit], absences: list[Span], today: date) -> Iterator[Entry]:
    """Cuts a person's time on the register into stretches, in each of which they count in one way."""
    covered = _covered(history, screenings)
    at_hospital = _under_hospital_care(history)
    start = min(history.registered_on, history.visits[0].on) if history.visits else history.registered_on
    cuts = {day for span in (*covered, *at_hospital, *absences) for day in span if start < day <= today}
    cuts.update(date(year + 1, 1, 1) for year in range(start.year, today.year))
    for first, after in pairwise([start, *sorted(cuts), today + DAY]):
        if first >= after or _holds(absences, first):
            continue
        is_too_young = history.birth_year and first.year - history.birth_year < YOUNGEST
        if is_too_young or _holds(at_hospital, first):
            answer = Answer.LEFT_OUT
        else:
            answer = Answer.YES if _holds(covered, first) else Answer.NO
        yield Entry(Unit.PEOPLE, first, after - DAY, {"coverage": answer})


def _holds(spans: list[Span], day: date) -> bool:
    return bool(spans) and any(first <= day < after for first, after in spans)


def _covered(history: History, screenings: list[PastVisit]) -> list[Span]:
    """Gives the time that each screening covers. A hospital's examination at a discharge is one."""
    days = [event.on for event in history.events if event.what == Happening.DISCHARGED]
    if history.screened_elsewhere_on:
        days.append(history.screened_elsewhere_on)
    until = [(day, day + YEAR) for day in days]
    for visit in screenings:
        recall = visit.due_on if visit.due_on and visit.kind == Kind.RECALL else visit.on
        until.append((visit.on, max(visit.on + YEAR, recall)))
    return [(day, due + GRACE + DAY) for day, due in until]


def _under_hospital_care(history: History) -> list[Span]:
    spans = []
    since = None
    for event in history.events:
        if event.what in {Happening.TREATED, Happening.MONITORED}:
            since = since or event.on
        elif since and (event.what in {Happening.DISCHARGED, Happening.WITHDRAWN} or event.chosen_kind):
            spans.append((since, event.on))
            since = None
    return [*spans, (since, NEVER)] if since else spans


def _invitations(history: History, screenings: list[PastVisit], absences: list[Span], today: date) -> Iterator[Entry]:
    """Yields each round of invitations. One that is sent before the last was answered or had lapsed is a reminder."""
    waiting = sorted(history.invitations, key=lambda each: each.sent_on)
    while waiting:
        invitation = waiting.pop(0)
        sent_on = invitation.sent_on
        came_on = next((visit.on for visit in screenings if visit.on >= sent_on), None)
        deadline = invitation.come_on + COME_WITHIN
        while waiting and waiting[0].sent_on <= min(deadline, came_on or NEVER):
            reminder = waiting.pop(0)
            if reminder.come_on > reminder.sent_on:
                # It gave them a day. Plain reminders mustn't keep the round open for ever.
                deadline = max(deadline, reminder.come_on + COME_WITHIN)
        answer = _in_time(came_on, deadline, today, _left_on(absences, sent_on, deadline))
        yield Entry(Unit.INVITATIONS, sent_on, sent_on, {"uptake": answer})


def _of_screening(history: History, visit: PastVisit, absences: list[Span], today: date) -> dict[str, Answer]:
    deadline = visit.on + RESULT_WITHIN
    left_on = _left_on(absences, visit.on, deadline)
    is_referred = visit.kind in REFERRALS
    if visit.is_ungradable is None:
        ungradable = Answer.TOO_EARLY if visit.awaits_reader else Answer.LEFT_OUT
        otherwise = ungradable
    else:
        ungradable = Answer.YES if visit.is_ungradable else Answer.NO
        otherwise = Answer.NO
    # A referral is told at the first reading, which may be before the final grade.
    known_on = visit.first_read_on or visit.first_graded_on or NEVER
    told = [*history.results_sent_on, *(event.on for event in history.events if event.what in SPOKEN_WITH)]
    return {
        "ungradable": ungradable,
        "graded": _in_time(visit.first_graded_on, deadline, today, left_on),
        "results": _in_time(min((day for day in told if day >= known_on), default=None), deadline, today, left_on),
        "referred": Answer.YES if is_referred else otherwise,
    }


def _of_referral(referral: Referral, today: date) -> dict[str, Answer]:
    def seen_by(deadline: date) -> Answer:
        return _in_time(referral.seen_on, deadline, today, referral.ended_on)

    is_urgent = referral.kind == Kind.URGENT
    return {
        "urgent": seen_by(referral.on + SEE_URGENT_WITHIN) if is_urgent else Answer.NOT_ASKED,
        "routine": Answer.NOT_ASKED if is_urgent else seen_by(referral.on + SEE_ROUTINE_WITHIN),
        "by_due_date": seen_by(referral.due_on),
        "treated": _treated(referral),
        "lost": _lost(referral, today),
    }


def _treated(referral: Referral) -> Answer:
    if referral.reported_on:
        return Answer.YES if referral.treated_on else Answer.NO
    return Answer.TOO_EARLY if referral.seen_on else Answer.NOT_ASKED


def _lost(referral: Referral, today: date) -> Answer:
    if referral.seen_on:
        return Answer.NO
    if (referral.ended_on or today) > referral.due_on + LOST_AFTER or (referral.set_aside and not referral.ended_on):
        return Answer.YES
    return Answer.LEFT_OUT if referral.ended_on else Answer.TOO_EARLY
