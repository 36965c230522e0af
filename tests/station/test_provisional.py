from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from okulo.clinical.context import Context
from okulo.clinical.protocols import DEFAULT_PRESET, Protocol
from okulo.clinical.rules import Circumstances
from okulo.station.outbox import Check
from okulo.station.provisional import provisional_result
from okulo_vision import verdict

THRESHOLDS = {"refer": 0.3}
PROTOCOL = Protocol.from_preset(DEFAULT_PRESET)


def photograph(p_referable=0.01, grade=0, fault=None, oedema="none", findings=()):
    quality = verdict.Quality("fundus", 0.9, fault)
    disease = verdict.Disease(grade, p_referable, p_referable, p_referable >= 0.3 or grade >= 2, oedema, list(findings))
    return vars(disease) | {"modality": "fundus", "gradable": not fault, "triage": verdict.triage(quality, disease)}


def scan(label, triage):
    return {"modality": "oct", "triage": triage, "oct_label": label, "oct_probability": 0.9, "oct_slice": 0}


def result(pictures, threshold=0.3, absent=(), **context):
    checks = [(side, Check([page], THRESHOLDS, threshold)) for side, page in pictures]
    circumstances = Circumstances(date(2027, 1, 8), Context.from_stored(context, absent), absent)
    return provisional_result(checks, circumstances, PROTOCOL)


WELL = [("right", photograph()), ("left", photograph())]


@pytest.mark.parametrize(
    ("pictures", "more", "reason"),
    [
        (WELL, {}, "none"),
        (WELL, {"acuity_left": "6/36"}, "poor_sight"),
        (WELL, {"acuity_left": "6/36", "pinhole_left": "6/9"}, "none"),
        (WELL, {"pregnant": True}, "pregnancy"),
        ([], {"symptoms": "sudden_loss"}, "sudden_loss"),
        (WELL[:1], {}, "incomplete"),
        (WELL[:1], {"absent": ["left"]}, "none"),
        ([("", photograph()), ("", photograph())], {}, "incomplete"),
        ([WELL[0], ("left", {"triage": "retake"})], {}, "ungradable"),
        ([*WELL, ("left", photograph(fault="blurred"))], {}, "none"),
        ([*WELL, ("left", scan("normal", "retake"))], {}, "ungradable"),
        ([*WELL, ("left", scan("cnv", "urgent"))], {}, "new_vessels"),
        ([(side, photograph(0.2, 1)) for side, _ in WELL], {}, "mild"),
        ([(side, photograph(0.2, 1)) for side, _ in WELL], {"threshold": 0.1}, "moderate"),
    ],
)
def test_the_reason(pictures, more, reason):
    assert result(pictures, **more).decision.reason.name == reason


PICTURES = st.one_of(
    st.builds(
        photograph,
        st.sampled_from([0.01, 0.2, 0.5, 0.95]),
        st.integers(0, 4),
        st.sampled_from([None, None, "dark"]),
        st.sampled_from(["none", "none", "non_centre", "centre"]),
        st.sampled_from([(), (), ("glaucoma",), ("laser",)]),
    ),
    st.sampled_from([scan("normal", "routine"), scan("normal", "retake"), scan("dme", "refer"), {"triage": "retake"}]),
)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["right", "left", ""]), PICTURES), min_size=1, max_size=4))
def test_with_nothing_else_known_the_step_is_the_servers_triage(pictures):
    found = result(pictures)
    assert found.decision.kind == {"routine": "recall"}.get(found.verdict.triage, found.verdict.triage)
