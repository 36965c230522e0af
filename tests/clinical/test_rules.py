"""What one reading of one visit calls for."""

from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okulo.clinical import reasons
from okulo.clinical.context import ACUITIES, Context
from okulo.clinical.findings import EyeFinding, Oedema, Scan
from okulo.clinical.protocols import PRESETS, Protocol
from okulo.clinical.rules import Circumstances, decide, model_may_clear
from okulo.clinical.schemes import icdr
from okulo.clinical.steps import Kind, Rule

DAY = date(2027, 1, 31)
LOW, HIGH, ENGLISH = map(Protocol.from_preset, ("ico-2017-low", "ico-2017-high", "english"))
UNGRADABLE = EyeFinding(False, None)


def eye(stage, oedema="none", **more):
    return EyeFinding(True, stage, oedema, **more)


def step(right, left, protocol=LOW, context=None, absent=(), **circumstances):
    eyes = {side: finding for side, finding in {"right": right, "left": left}.items() if finding}
    context = Context.from_stored(context or {}, absent)
    decision = decide(eyes, Circumstances(DAY, context, absent, **circumstances), protocol)
    return decision.kind, (decision.due_on - DAY).days, decision.reason.name


@pytest.mark.parametrize(
    ("finding", "low", "high", "english"),
    [
        (eye(0), ("recall", 365), ("recall", 365), ("recall", 365)),
        (eye(1), ("recall", 365), ("recall", 180), ("recall", 365)),
        (eye(2), ("refer", 180), ("refer", 90), ("refer", 91)),
        (eye(3), ("refer", 90), ("refer", 90), ("refer", 91)),
        (eye(4), ("urgent", 30), ("urgent", 30), ("urgent", 14)),
        (eye(1, "non_centre"), ("refer", 90), ("refer", 90), ("refer", 91)),
        (eye(0, scan="normal"), ("recall", 365), ("recall", 365), ("recall", 365)),
        (eye(0, scan="non_centre"), ("refer", 90), ("refer", 90), ("refer", 90)),
        (eye(0, scan="centre"), ("urgent", 30), ("urgent", 30), ("urgent", 30)),
        (eye(0, scan="new_vessels"), ("urgent", 30), ("urgent", 30), ("urgent", 30)),
        (eye(0, others=["glaucoma"]), ("refer", 90), ("refer", 90), ("refer", 90)),
        (EyeFinding(False, 4), ("urgent", 30), ("urgent", 30), ("urgent", 14)),
    ],
)
def test_the_worse_eye_decides_by_the_protocol(finding, low, high, english):
    assert step(eye(0), finding)[:2] == low
    assert step(finding, eye(0), HIGH)[:2] == high
    assert step(eye(0), finding, ENGLISH)[:2] == english


@pytest.mark.parametrize(
    ("right", "left", "context", "expected"),
    [
        (eye(2, "centre"), eye(0), {}, ("urgent", 30, "centre_oedema")),
        (eye(0), eye(0), {"acuity_left": "CF"}, ("refer", 90, "poor_sight")),
        (eye(0), eye(0), {"acuity_left": "6/18"}, ("refer", 90, "poor_sight")),
        (eye(0), eye(0), {"acuity_left": "6/12"}, ("recall", 365, "none")),
        (eye(0), eye(0), {"acuity_left": "6/36", "pinhole_left": "6/9"}, ("recall", 365, "none")),
        (eye(2), eye(0), {"acuity_left": "6/60"}, ("refer", 90, "moderate")),
        (eye(0), eye(0), {"symptoms": "new"}, ("refer", 90, "symptoms")),
        (eye(0), eye(0), {"symptoms": "sudden_loss"}, ("urgent", 1, "sudden_loss")),
        (eye(0, laser=True), eye(0), {}, ("refer", 180, "treated_before")),
        (eye(0), eye(0), {"treated_before": True}, ("refer", 180, "treated_before")),
        (eye(0), eye(0), {"pregnant": True}, ("recall", 56, "pregnancy")),
        (eye(0), eye(0), {"pregnant": True, "pregnancy_weeks": 10}, ("recall", 18 * 7, "pregnancy")),
        (eye(1), eye(0), {"pregnant": True, "pregnancy_weeks": 10}, ("recall", 8 * 7, "pregnancy")),
        (eye(1), eye(0), {"pregnant": True, "pregnancy_weeks": 18}, ("recall", 10 * 7, "pregnancy")),
        (eye(0), eye(0), {"pregnant": True, "pregnancy_weeks": 30}, ("recall", 365, "none")),
        (eye(0), eye(0), {"pregnant": True, "diabetes": "gestational"}, ("recall", 365, "none")),
        (eye(2), eye(0), {"pregnant": True}, ("refer", 28, "moderate")),
        (eye(4), eye(0), {"pregnant": True}, ("urgent", 28, "proliferative")),
        (eye(0), UNGRADABLE, {"pregnant": True}, ("retake", 30, "ungradable")),
        (eye(2), None, {}, ("refer", 90, "moderate")),
        (eye(2), UNGRADABLE, {}, ("refer", 90, "moderate")),
        (eye(0), None, {}, ("retake", 30, "incomplete")),
        (eye(0, scan="unreadable"), eye(0), {}, ("retake", 30, "unreadable_scan")),
    ],
)
def test_the_rules_see_more_than_the_photograph(right, left, context, expected):
    assert step(right, left, context=context) == expected


def test_what_a_retake_does_not_settle_is_referred():
    for right, left in [(eye(0), UNGRADABLE), (eye(1), None), (eye(0, scan="unreadable"), eye(0))]:
        assert step(right, left, is_retake=True) == ("refer", 90, "still_unclear")


def test_an_absent_eye_is_neither_missing_nor_poorly_sighted():
    assert step(eye(0), None, context={"acuity_left": "NPL"}, absent=["left"])[0] == "recall"


def test_explained_sight_holds_only_while_it_is_no_worse():
    explained = {"explained_sight": {"left": "6/60"}}
    assert step(eye(0), eye(0), context={"acuity_left": "6/60"}, **explained)[0] == "recall"
    assert step(eye(0), eye(0), context={"acuity_left": "CF"}, **explained)[0] == "refer"
    assert step(eye(0), eye(0), context={"acuity_right": "6/60"}, **explained)[0] == "refer"


findings = st.builds(
    EyeFinding,
    st.booleans(),
    st.none() | st.integers(0, 4),
    st.sampled_from(["", *Oedema]),
    st.sampled_from(["", "", *Scan]),
    laser=st.booleans(),
)
contexts = st.fixed_dictionaries({}, optional={"acuity_left": st.sampled_from(ACUITIES), "pregnant": st.booleans()})


@given(st.none() | findings, st.none() | findings, st.sampled_from([LOW, HIGH, ENGLISH]), contexts, st.booleans())
def test_only_a_wholly_seen_and_well_person_is_recalled(right, left, protocol, context, is_retake):
    def is_well(each):
        looks_well = each and each.gradable and each.stage in {0, 1} and each.oedema in {"", "none"}
        return bool(looks_well) and each.scan in {"", "normal"} and not each.laser

    sees_well = context.get("acuity_left", "6/6") in ACUITIES[:3]
    kind, _days, _reason = step(right, left, protocol, context, is_retake=is_retake)
    assert (kind == "recall") == (is_well(right) and is_well(left) and sees_well)


@pytest.mark.parametrize(
    "stored", [{"pregnant": True}, {"acuity_right": "6/18"}, {"symptoms": "new"}, {"treated_before": True}]
)
def test_the_model_clears_nobody_to_whom_an_added_rule_applies(stored):
    eyes = {"right": eye(0), "left": eye(0)}
    assert model_may_clear(eyes, Circumstances(DAY))
    assert not model_may_clear(eyes, Circumstances(DAY, Context.from_stored(stored)))


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_is_safe_and_survives_being_stored(name):
    protocol = Protocol.from_preset(name)
    assert not list(protocol.unsafe_reasons())
    assert set(protocol.scheme.reasons) <= set(protocol.rules)
    assert Protocol.from_stored(1, protocol.scheme.name, protocol.stored_rules()) == protocol


def test_no_protocol_may_merely_recall_disease_or_an_unseen_eye():
    lax = {
        icdr.MODERATE: Rule(Kind.RECALL, 90),
        reasons.UNGRADABLE: Rule(Kind.RECALL, 90),
        icdr.NONE: Rule(Kind.RECALL, 0),
    }
    assert set(replace(LOW, rules=LOW.rules | lax).unsafe_reasons()) == set(lax)


def test_a_month_from_the_31st_ends_within_the_next_month():
    assert Rule(Kind.URGENT, 0, months=1).due_after(DAY) == date(2027, 2, 28)
