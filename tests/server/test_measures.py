"""The rules by which a person's history counts towards each measure, and the planner's arithmetic."""

import uuid
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from okulo.clinical.history import History, Invitation, PastEvent, PastVisit
from okulo.clinical.record import DEPARTURES, Happening
from okulo.reporting import dhis2
from okulo.reporting.counting import entries_of
from okulo.reporting.forecast import Means, Rates, Reading, Register, forecast
from okulo.reporting.measures import Answer, Unit
from okulo.reporting.periods import Period

YES, NO, TOO_EARLY, LEFT_OUT = Answer.YES, Answer.NO, Answer.TOO_EARLY, Answer.LEFT_OUT


def day(number):
    return date(2024, 3, 1) + timedelta(number)


def visit(on, kind="recall", due=365, *, settled=True, photographed=True):
    return PastVisit(uuid.uuid4(), day(on), photographed, False, kind, "", day(due), settled, day(on), day(on), False)


def history(*visits, events=(), **more):
    happened = [PastEvent(what, day(on), *chosen) for what, on, *chosen in events]
    has_left = bool(happened) and happened[-1].what in DEPARTURES
    return History(day(0), visits=list(visits), events=happened, **{"has_left": has_left} | more)


def answers(person, measure, today=1000):
    found = (entry.answers.get(measure) for entry in entries_of(person, day(today)))
    return [each for each in found if each]


def coverage(person, *days):
    entries = [each for each in entries_of(person, day(1000)) if each.unit == Unit.PEOPLE]
    return [
        next((each.answers["coverage"] for each in entries if each.first <= day(on) <= each.last), None) for on in days
    ]


def test_a_screening_covers_a_year_and_six_weeks_or_a_longer_recall():
    assert coverage(history(visit(10, due=375)), -1, 9, 10, 417, 418) == [None, NO, YES, YES, NO]
    assert coverage(history(visit(10, due=740)), 782, 783) == [YES, NO]
    assert coverage(history(visit(10, photographed=False)), 11) == [NO]
    assert coverage(history(screened_elsewhere_on=day(-400)), 7, 8) == [YES, NO]


def test_coverage_counts_only_those_who_were_eligible_on_the_day():
    assert coverage(history(events=[("died", 50)]), 49, 50, 999) == [NO, None, None]
    assert coverage(history(events=[("moved", 50), ("returned", 80)]), 49, 50, 80) == [NO, None, NO]
    assert coverage(history(events=[("treated", 50), ("seen", 500)]), 49, 50, 499, 500) == [NO, LEFT_OUT, LEFT_OUT, YES]
    assert coverage(history(birth_year=2013), 0, 400) == [LEFT_OUT, NO]


def test_reminders_are_part_of_one_invitation():
    invitations = [Invitation(day(on), day(on)) for on in (0, 30, 80, 100, 400)]
    assert answers(history(visit(120), invitations=invitations), "uptake", today=410) == [NO, YES, TOO_EARLY]
    booked = [Invitation(day(0), day(0)), Invitation(day(80), day(110))]
    assert answers(history(visit(110), invitations=booked), "uptake") == [YES]
    assert answers(history(events=[("died", 9)], invitations=booked[:1]), "uptake") == [LEFT_OUT]


def test_a_result_counts_once_it_is_known_and_has_been_sent_or_spoken():
    assert answers(history(visit(10), results_sent_on=[day(31)]), "results") == [YES]
    assert answers(history(visit(10), results_sent_on=[day(9), day(32)]), "results") == [NO]
    assert answers(history(visit(10), events=[("reached", 12)]), "results") == [YES]
    assert answers(history(visit(10), events=[("not_reached", 12)]), "results", today=31) == [TOO_EARLY]
    read_late = replace(visit(10, "refer"), first_read_on=day(20), first_graded_on=day(40))
    assert answers(history(read_late, events=[("reached", 12)]), "results") == [NO]
    assert answers(history(read_late, events=[("reached", 21)]), "results") == [YES]


@pytest.mark.parametrize(
    ("events", "today", "urgent", "by_due_date", "treated", "lost"),
    [
        ([], 30, [TOO_EARLY], [TOO_EARLY], [], [TOO_EARLY]),
        ([], 120, [NO], [NO], [], [TOO_EARLY]),
        ([("booked", 2), ("missed", 20)], 121, [NO], [NO], [], [YES]),
        ([("attended", 42)], 200, [YES], [NO], [TOO_EARLY], [NO]),
        ([("monitored", 43), ("treated", 150)], 200, [NO], [NO], [YES], [NO]),
        ([("seen", 30), ("treated", 150)], 200, [YES], [YES], [NO], [NO]),
        ([("set_aside", 20)], 25, [TOO_EARLY], [TOO_EARLY], [], [YES]),
        ([("died", 20)], 200, [LEFT_OUT], [LEFT_OUT], [], [LEFT_OUT]),
        ([("died", 150)], 200, [NO], [NO], [], [YES]),
        ([("step_chosen", 5, "recall", day(300))], 200, [LEFT_OUT], [LEFT_OUT], [], [LEFT_OUT]),
    ],
)
def test_what_came_of_an_urgent_referral(events, today, urgent, by_due_date, treated, lost):
    person = history(visit(0, "urgent", due=30), events=events)
    found = [answers(person, name, today) for name in ("urgent", "by_due_date", "treated", "lost", "routine")]
    assert found == [urgent, by_due_date, treated, lost, []]


def test_one_referral_is_counted_once_however_many_visits_showed_it():
    twice = history(visit(0, "refer", due=90), visit(20, "refer", due=110), events=[("treated", 91)])
    assert (answers(twice, "routine"), answers(twice, "by_due_date"), answers(twice, "treated")) == ([YES], [NO], [YES])
    again = history(visit(0, "refer"), visit(400, "refer"), events=[("monitored", 10), ("treated", 410)])
    assert answers(again, "treated") == [NO, YES]


def test_a_referral_that_is_still_open_is_not_counted_as_seen_or_ended():
    assert answers(history(visit(0, "urgent", due=30, settled=False), events=[("seen", 1)]), "lost") == [YES]
    assert answers(history(visit(0, "urgent", due=30), events=[("moved", 1)], has_left=False), "lost") == [YES]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-50, 900), st.sampled_from(["recall", "refer", "urgent"])), max_size=4),
    st.lists(st.tuples(st.sampled_from(list(Happening)), st.integers(0, 900)), max_size=6),
)
def test_nobody_is_on_the_register_twice_on_a_day_or_missing_without_having_left(visits, events):
    person = history(*(visit(on, kind) for on, kind in sorted(visits)), events=sorted(events, key=lambda each: each[1]))
    stretches = [each for each in entries_of(person, day(1000)) if each.unit == Unit.PEOPLE]
    days = [number for each in stretches for number in range(each.first.toordinal(), each.last.toordinal() + 1)]
    assert len(days) == len(set(days))
    assert all(each.first.year == each.last.year for each in stretches)
    assert (day(1000).toordinal() in days) != person.has_left


def test_periods_and_their_dhis2_codes():
    periods = {code: period for code, (_label, period) in dhis2.periods_to(date(2024, 3, 31)).items()}
    assert periods["202402"] == Period(date(2024, 2, 1), date(2024, 2, 29))
    assert periods["2023Q4"] == Period(date(2023, 10, 1), date(2023, 12, 31))
    assert periods["2023S2"] == Period(date(2023, 7, 1), date(2023, 12, 31))
    assert periods["2023"] == Period.year_to(date(2023, 12, 31))


RATES = Rates(uptake=0.5, clear=0.8, asked_back={}, referred=0.1)


def test_a_forecast_matches_the_sums_done_by_hand():
    # 100 come each week. Readers manage 80, so the hospital gets 8 and sees 4.
    means = Means(seconds_a_read=180, grader_hours_a_week=8, places_a_week=4)
    year = forecast(Register({}, {}, never_screened=10_400), RATES, 365, Reading(2), means)
    assert (year.screenings, year.reads, year.grader_hours) == pytest.approx((5200, 10_400, 520))
    assert (year.referrals, year.grading_wait, year.hospital_wait) == pytest.approx((520, 13, 52))
    cleared = forecast(Register({}, {}, 10_400), RATES, 365, Reading(1, missed=0.05), means)
    assert (cleared.grading_wait, cleared.referrals, cleared.missed) == pytest.approx((0, 494, 26))


def test_the_interval_moves_only_those_who_were_clear():
    register = Register(clear_since={100: 1000, 600: 200}, others_due_in={30: 40, 400: 9}, never_screened=0)
    years = [forecast(register, RATES, days, Reading(1), Means()) for days in (183, 365, 730, 1095)]
    assert [each.screenings for each in years] == pytest.approx([620 * 1.4, 620, 120, 20])
    assert (years[0].grader_hours, years[0].hospital_wait) == (None, None)


def test_disease_builds_up_over_a_longer_interval():
    rates = Rates(uptake=1, clear=0.8, asked_back={}, referred=0.1, referred_a_day=0.01 / 365)
    assert forecast(Register({700: 1000}, {}, 0), rates, 730, Reading(1), Means()).referrals == pytest.approx(20)
    assert forecast(Register({730: 1000}, {}, 0), rates, 365, Reading(1), Means()).referrals == pytest.approx(20)
