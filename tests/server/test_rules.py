from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okulo.campaigns.models import ReferralTable
from okulo.care.findings import EyeFinding, Oedema
from okulo.care.rules import Decision, Kind, Reason, decide
from okulo.screening.clock import USUAL_OLDEST_VISIT, date_visit

LOW, HIGH = ReferralTable.LOW_RESOURCE, ReferralTable.HIGH_RESOURCE
UNGRADABLE = EyeFinding(False, None)


def eye(stage, oedema="none"):
    return EyeFinding(True, stage, oedema)


def action(*eyes, table=LOW, complete=True, retaken=False):
    decision = decide(eyes, table, complete=complete, already_retaken=retaken)
    return decision.kind, decision.months


@pytest.mark.parametrize(
    ("finding", "low", "high"),
    [
        (eye(0), ("recall", 12), ("recall", 12)),
        (eye(1), ("recall", 12), ("recall", 6)),
        (eye(2), ("refer", 6), ("refer", 3)),
        (eye(3), ("refer", 3), ("refer", 3)),
        (eye(4), ("urgent", 1), ("urgent", 1)),
        (eye(1, "non_centre"), ("refer", 3), ("refer", 3)),
        (eye(2, "centre"), ("urgent", 1), ("urgent", 1)),
        (EyeFinding(True, 0, "none", scan="normal"), ("recall", 12), ("recall", 12)),
        (EyeFinding(True, 0, "none", scan="non_centre"), ("refer", 3), ("refer", 3)),
        (EyeFinding(True, 0, "none", scan="centre"), ("urgent", 1), ("urgent", 1)),
        (EyeFinding(False, None, scan="new_vessels", photographed=False), ("urgent", 1), ("urgent", 1)),
        (EyeFinding(True, 0, "none", others=["glaucoma"]), ("refer", 3), ("refer", 3)),
    ],
)
def test_the_worse_eye_decides_by_the_table(finding, low, high):
    assert action(eye(0), finding) == low
    assert action(finding, eye(0), table=HIGH) == high


def test_an_ungradable_eye_is_retaken_then_referred():
    assert action(eye(0), UNGRADABLE) == ("retake", 1)
    assert action(eye(0), UNGRADABLE, retaken=True) == ("refer", 3)


def test_disease_counts_on_a_poor_image_or_an_incomplete_visit():
    assert action(eye(0), EyeFinding(False, 4)) == ("urgent", 1)
    assert action(eye(2), UNGRADABLE) == ("refer", 3)
    assert action(eye(3), complete=False) == ("refer", 3)


findings = st.builds(EyeFinding, st.booleans(), st.none() | st.integers(0, 4), st.sampled_from(["", *Oedema]))


@given(st.lists(findings, max_size=3), st.sampled_from(ReferralTable), st.booleans(), st.booleans())
def test_only_a_complete_gradable_and_well_person_is_recalled(eyes, table, complete, retaken):
    well = all(each.gradable and each.stage in {0, 1} and each.oedema in {"", "none"} for each in eyes)
    kind, _ = action(*eyes, table=table, complete=complete, retaken=retaken)
    assert (kind == "recall") == (bool(eyes) and well and complete)


def test_a_month_from_the_31st_ends_within_the_next_month():
    assert Decision(Kind.URGENT, 1, Reason.PROLIFERATIVE).due_on(date(2027, 1, 31)) == date(2027, 2, 28)


@pytest.mark.parametrize(
    ("claimed", "device_now", "true"),
    [(-3, 0, -3), (-13, -10, -3), (7, 10, -3), (-3, None, -3), (10, 0, 0), (-20_000, 0, 0), (-3, -20_000, -3)],
)
def test_a_wrong_clock_gives_a_sane_capture_time(claimed, device_now, true):
    def day(offset):
        return None if offset is None else datetime(2027, 3, 1, tzinfo=UTC) + timedelta(offset)

    assert date_visit(day(claimed), day(device_now), day(0), USUAL_OLDEST_VISIT) == day(true)
