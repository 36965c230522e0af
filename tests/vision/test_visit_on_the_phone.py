"""Holds the phone's rules for a visit to the server's."""

import random

import pytest

from okulo_vision.outputs import FINDINGS, PARTS
from okulo_vision.verdict import LIMITS
from okulo_vision.visit import SIDES, TRIAGES, judge_visit
from tests.phone_rules import on_the_phone


def picture(draw):
    if draw.random() < 0.1:
        return {"modality": "oct", "triage": draw.choice(TRIAGES)}
    if draw.random() < 0.1:
        return draw.choice([{"modality": "other", "fault": "no_retina"}, {}]) | {"triage": "retake"}
    gradable = draw.random() < 0.6
    summary = {
        "modality": "fundus",
        "gradable": gradable,
        "fault": None if gradable else "glare",
        "triage": draw.choices(TRIAGES, (1, 5, 5, 10))[0],
        "p_referable": draw.choice([0, 0.7, 1]) if draw.random() < 0.1 else draw.random() ** 3,
        "grade": draw.choices(range(5), (10, 3, 3, 2, 1))[0],
        "oedema": draw.choice(["none", "non_centre"]),
        "findings": [draw.choice(["laser", FINDINGS[0]])] if draw.random() < 0.1 else [],
    }
    return summary | ({"shows": draw.sample(PARTS, draw.randint(0, 2))} if draw.random() < 0.5 else {})


def test_the_phone_judges_a_visit_as_the_server_does():
    draw = random.Random(0)
    asked = []
    answers = []
    for _ in range(3000):
        eyes = {
            side: [picture(draw) for _ in range(draw.randint(1, 3))] for side in draw.sample(SIDES, draw.randint(0, 2))
        }
        expected = draw.sample(SIDES, draw.randint(0, 2))
        thresholds = {"refer": 0.13} | draw.choice([{}, {"visit": 0.4, "visit_scale": 1.3, "visit_shift": -0.5}])
        own = draw.choice([[], [draw.random()]])
        asked.append([eyes, expected, {"grader": {"thresholds": thresholds}, "limits": LIMITS}, *own])
        pictures = [(side, each) for side in eyes for each in eyes[side]]
        answers.append(judge_visit(pictures, thresholds, *own, expected=expected).summary())

    found = on_the_phone("vision/visit.ts", "judgeVisit", asked)

    assert {each["triage"] for each in answers} == set(TRIAGES)
    for given, phone, server in zip(asked, found, answers, strict=True):
        assert phone["p_referable"] == pytest.approx(server["p_referable"]), given
        assert (phone["triage"], phone["needs"]) == (server["triage"], server["needs"]), given
        for side, eye in server["eyes"].items():
            assert all(phone["eyes"][side][name] == eye[name] for name in ("gradable", "grade", "oedema", "findings"))
