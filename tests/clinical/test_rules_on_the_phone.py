"""Holds the result that the phone gives at a visit to the server's rules."""

import random
import uuid
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from okulo.clinical.context import ACUITIES, Context
from okulo.clinical.findings import SIDES, EyeFinding
from okulo.clinical.next_step import plan_care
from okulo.clinical.protocols import PRESETS, Protocol, kinds_allowed
from okulo.clinical.record import Event, Happening, Read, Record, Screening
from okulo.clinical.rules import Circumstances, decide
from okulo.clinical.steps import Kind, Rule
from okulo_vision.verdict import LIMITS
from okulo_vision.visit import judge_visit
from tests.phone_rules import on_the_phone
from tests.vision.test_visit_on_the_phone import picture

THRESHOLDS = {"refer": 0.13, "visit": 0.3}
LOW = Protocol.from_preset("ico-2017-low")
CLINIC = {"name": "Eye clinic", "address": "", "phone": ""}
NO_HISTORY = {"is_retake": False, "treated_before": False, "explained_sight": {}}


def any_protocol(draw):
    protocol = Protocol.from_preset(draw.choice(list(PRESETS)))
    edited = {
        reason: Rule(draw.choice(kinds_allowed(reason)), draw.choice([0, 30, 90]), draw.choice([1, 6, 13]))
        for reason in draw.sample(list(protocol.rules), draw.choice([0, 8]))
    }
    return replace(protocol, rules=protocol.rules | edited)


def any_facts(draw):
    answers = {
        "diabetes": ["type_2", "gestational"],
        "pregnant": [True, False],
        "pregnancy_weeks": [8, 15, 16, 27, 28],
        "symptoms": ["none", "none", "new", "sudden_loss"],
        "treated_before": [False, False, True],
        **{f"{how}_{side}": ACUITIES[:5] for how in ("acuity", "pinhole") for side in SIDES},
    }
    return {
        "takenOn": date(2027, 1, 28) + timedelta(draw.choice([0, 3, 215])),
        "context": {name: draw.choice(values) for name, values in answers.items() if draw.random() < 0.2},
        "absent": [draw.choice(SIDES)] if draw.random() < 0.1 else [],
        "skipped": {side: draw.choice(["no_view", "declined"]) for side in SIDES if draw.random() < 0.2},
    }


def circumstances_of(facts, history=NO_HISTORY):
    unseen = [side for side, why in facts["skipped"].items() if why == "no_view"]
    context = Context.from_stored(facts["context"], facts["absent"])
    return Circumstances(facts["takenOn"], context, facts["absent"], unseen, **history)


def any_finding(draw):
    if draw.random() < 0.1:
        return EyeFinding(False, None, scan=draw.choice(["normal", "unreadable", "centre"]), photographed=False)
    stage = draw.choices(range(5), (12, 4, 1, 1, 1))[0]
    oedema = draw.choices(["none", "non_centre", "centre"], (30, 1, 1))[0]
    others = ["amd"] if draw.random() < 0.03 else []
    return EyeFinding(draw.random() < 0.85, stage, oedema, others=others, laser=draw.random() < 0.03)


def said(decision):
    return {"kind": decision.kind, "reason": decision.reason.name, "dueOn": str(decision.due_on)}


def test_the_phone_decides_as_the_server_does():
    draw = random.Random(0)
    asked = []
    answers = []
    for _ in range(1500):
        protocol = any_protocol(draw)
        facts = any_facts(draw)
        history = {
            "is_retake": draw.random() < 0.3,
            "treated_before": draw.random() < 0.05,
            "explained_sight": {side: draw.choice(ACUITIES[:6]) for side in SIDES if draw.random() < 0.2},
        }
        eyes = {side: any_finding(draw) for side in SIDES if side not in facts["absent"] and draw.random() < 0.9}
        seen = {
            side: {
                "reasons": [reason.name for reason in protocol.scheme.reasons_in(eye)],
                "photographed": eye.photographed,
                "unclear": eye.is_unclear,
            }
            for side, eye in eyes.items()
        }
        asked.append([seen, facts | {"history": history}, protocol.as_data()])
        answers.append(said(decide(eyes, circumstances_of(facts, history), protocol)))

    assert len({each["reason"] for each in answers}) > 18
    for given, phone, server in zip(asked, on_the_phone("clinical/rules.ts", "decide", asked), answers, strict=True):
        assert phone == server, given[:2]


def programme(protocol=LOW, threshold=0.3):
    return {
        "protocol": protocol.as_data(),
        "models": {"grader": {"thresholds": THRESHOLDS}, "limits": LIMITS},
        "cameras": [{"id": "camera", "threshold": threshold}],
        "sites": [],
        "facility": CLINIC,
    }


def results_of(calls):
    return on_the_phone("clinical/result.ts", "provisionalResult", calls)


def photographs(**grades):
    """Makes a clear photograph of each eye, on which the model is sure of a stage."""
    triages = ["routine", "routine", "refer", "refer", "urgent"]
    return [
        {"eye": side, "verdict": None}
        if grade is None
        else {
            "eye": side,
            "verdict": {"modality": "fundus", "fault": None, "oedema": "none", "findings": []}
            | {"grade": grade, "triage": triages[grade], "p_referable": 0.99 if grade > 1 else 0.01},
        }
        for side, grade in grades.items()
    ]


def test_the_result_is_the_servers_next_step_if_a_reader_agrees_whatever_came_before():
    draw = random.Random(1)

    def screening(at, circumstances, grades, protocol):
        eyes = {side: EyeFinding(True, grade) for side, grade in grades.items()}
        return Screening(uuid.uuid4(), at, circumstances, [Read(at, 1, eyes, protocol)])

    asked = []
    answers = []
    for _ in range(500):
        protocol = any_protocol(draw)
        facts = any_facts(draw)
        then = datetime(2026, 11, 1, tzinfo=UTC)
        earlier = screening(then, Circumstances(then.date()), {"right": draw.randrange(5), "left": 0}, protocol)
        reports = [Happening.TREATED, Happening.MONITORED, Happening.DISCHARGED, Happening.NOTE]
        record = Record(then.date(), [earlier], [Event(draw.choice(reports), then, then.date(), then)])
        step = plan_care(record, protocol).step.decision
        grades = {side: draw.choices(range(5), (8, 3, 1, 1, 1))[0] for side in SIDES if side not in facts["absent"]}
        today = screening(then + timedelta(90), circumstances_of(facts), grades, protocol)
        plan = plan_care(replace(record, screenings=[earlier, today]), protocol)
        history = {name: getattr(plan.circumstances[today.id], name) for name in NO_HISTORY}
        person = {"step": {"kind": step.kind, "reason": step.reason.name, "due_on": step.due_on}, "history": history}
        asked.append([facts | {"photographs": photographs(**grades), "person": person}, programme(protocol)])
        answers.append(said(plan.step.decision))

    assert {each["kind"] for each in answers} == {Kind.URGENT, Kind.REFER, Kind.HOSPITAL_CARE, Kind.RECALL}
    for given, phone, server in zip(asked, results_of(asked), answers, strict=True):
        assert {name: phone[name] for name in server} == server, given[0]
        assert (phone["facility"] is None) == (server["kind"] == Kind.RECALL)


def test_the_result_follows_the_models_triage_on_the_server_at_the_cameras_threshold():
    draw = random.Random(2)
    plain = {"takenOn": "2027-01-01", "context": {}, "absent": [], "skipped": {}, "camera": "camera"}
    asked = []
    triages = []
    for _ in range(1500):
        pictures = [(side, picture(draw)) for side in SIDES for _ in range(draw.randint(0, 2))]
        for _side, each in pictures:
            if "grade" in each:
                each["grade"] = each["grade"] if each["triage"] == "urgent" else min(each["grade"], 3)
                each["oedema"] = "none"
        threshold = draw.random()
        taken = [{"eye": side, "verdict": verdict} for side, verdict in pictures]
        asked.append([plain | {"photographs": taken}, programme(threshold=threshold)])
        triages.append(judge_visit(pictures, THRESHOLDS, threshold, SIDES).triage)

    assert len(set(triages)) == 4
    for given, phone, triage in zip(asked, results_of(asked), triages, strict=True):
        assert phone["kind"] == triage.replace("routine", "recall"), given[0]


def test_an_unchecked_picture_sends_nobody_home_as_well_and_hides_no_disease():
    plain = {"takenOn": "2027-01-01", "context": {}, "absent": [], "skipped": {}}
    grades = [(0, 0), (0, None), (None, None), (4, None)]
    found = results_of([[plain | {"photographs": photographs(right=a, left=b)}, programme()] for a, b in grades])
    assert [each["kind"] for each in found] == ["recall", "awaiting_grade", "awaiting_grade", "urgent"]
    assert [each["eyes"]["right"]["well"] for each in found] == [True, False, False, False]
    assert [each["sightThreatening"] for each in found] == [False, False, False, True]


def test_only_a_usable_photograph_of_that_eye_answers_a_retake():
    retake = {"eyes": [{"eye": "left", "why": "ungradable"}]}
    good = {"modality": "fundus", "fault": None, "looks_like": None}
    tries = [
        ("right", good),
        ("left", None),
        ("left", good | {"fault": "blurred"}),
        ("left", good | {"looks_like": "right"}),
        ("left", good | {"modality": "oct"}),
        ("left", good),
    ]
    calls = [[retake, [{"eye": eye, "verdict": verdict}]] for eye, verdict in tries]
    assert list(map(len, on_the_phone("clinical/result.ts", "retakesLeft", calls))) == [1, 1, 1, 1, 1, 0]
