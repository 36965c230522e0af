"""What a whole record calls for."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

from hypothesis import given, settings
from hypothesis import strategies as st

from okulo.clinical.context import Context
from okulo.clinical.findings import EyeFinding
from okulo.clinical.next_step import plan_care
from okulo.clinical.protocols import Protocol
from okulo.clinical.record import DEPARTURES, HOSPITAL_REPORTS, Event, Happening, Read, Record, Screening
from okulo.clinical.rules import Circumstances
from okulo.clinical.steps import Kind

PROTOCOL = Protocol.from_preset("ico-2017-low")
START = datetime(2026, 1, 1, 9, tzinfo=UTC)


def on(day):
    return START.date() + timedelta(day)


def read(stage, day=0, revision=1, **more):
    eyes = {"right": EyeFinding(stage is not None, stage, "none"), "left": EyeFinding(True, 0, "none")}
    return Read(START + timedelta(day, hours=1), revision, eyes, PROTOCOL, **more)


def visit(day, *reads, **context):
    """Each read is a stage, read that day, or a Read."""
    reads = [each if isinstance(each, Read) else read(each, day) for each in reads]
    is_final = bool(reads) and any(each.is_final and each.revision == reads[-1].revision for each in reads)
    circumstances = Circumstances(on(day), Context.from_stored(context))
    return Screening(uuid4(), START + timedelta(day), circumstances, reads, awaits_reader=not is_final)


def event(what, day, until=None, **more):
    at = START + timedelta(day, hours=8)
    return Event(Happening(what), at, on(day), more.pop("recorded_at", at), day=until and on(until), **more)


def plan(*facts):
    screenings = [each for each in facts if isinstance(each, Screening)]
    return plan_care(Record(on(0), screenings, [each for each in facts if isinstance(each, Event)]), PROTOCOL)


def step(*facts):
    decision = plan(*facts).step.decision
    return decision.kind, (decision.due_on - on(0)).days


def test_someone_registered_is_invited_and_once_photographed_awaits_a_grade():
    assert step() == ("invite", 90)
    assert step(visit(0, 0), visit(360)) == ("awaiting_grade", 381)


def test_an_old_file_that_comes_late_changes_no_recall_unless_it_shows_disease():
    assert step(visit(400, 0), visit(0)) == step(visit(400, 0), visit(0, 0)) == ("recall", 765)
    assert step(visit(400, 0), visit(0, read(3, day=500))) == ("refer", 90)


def test_sudden_loss_of_sight_does_not_wait_for_a_reader():
    assert step(visit(0, symptoms="sudden_loss")) == ("urgent", 1)


def test_any_standing_read_refers_at_once_and_only_a_doctor_lowers_it():
    first = read(3, is_final=False, by_doctor=False)
    assert step(visit(0, first)) == ("refer", 90)
    assert step(visit(0, first, read(0, by_doctor=False))) == ("refer", 90)
    assert step(visit(0, first, read(0, is_ruling=True))) == ("recall", 365)
    assert step(visit(0, replace(first, is_amended=True), read(0, is_final=False)))[0] == "awaiting_grade"


def test_a_later_normal_photograph_lowers_nothing_but_a_ruling_on_the_same_visit_does():
    assert step(visit(0, 4), visit(10, 0)) == ("urgent", 30)
    assert step(visit(0, read(4), read(0, revision=2))) == ("urgent", 30)
    assert step(visit(0, read(4), read(0, revision=2, is_ruling=True))) == ("recall", 365)


def test_two_grounds_for_referral_are_one_referral_that_keeps_its_booking():
    joint = plan(visit(0, 2), event("booked", 1, until=100), visit(20, 4)).step
    assert (joint.decision.kind, joint.decision.due_on, joint.progress.appointment_on) == ("urgent", on(50), on(100))


def test_an_eye_still_ungradable_at_the_next_attempt_is_referred_until_a_further_one_clears_it():
    assert step(visit(0, None)) == ("retake", 30)
    assert step(visit(0, None), visit(20, None)) == ("refer", 110)
    twice = (read(None), read(None, revision=2))
    retaken = {"last_pictures_at": dict.fromkeys(("right", "left"), START + timedelta(hours=2))}
    assert step(replace(visit(0, *twice), **retaken)) == ("refer", 90)
    assert step(replace(visit(0, *twice, read(0, revision=3)), **retaken)) == ("recall", 365)


def test_reading_the_same_pictures_again_does_not_use_up_the_retake():
    reread = replace(visit(0, read(None), read(None, revision=2)), last_pictures_at={"right": START})
    assert step(reread) == ("retake", 30)


def test_a_discharge_after_a_later_visit_leaves_one_recall():
    result = plan(first := visit(0, 2), second := visit(30, 0), event("seen", 60))
    assert (result.step.decision.kind, result.step.decision.due_on) == ("recall", on(425))
    assert [result.by_visit[each.id].outcome for each in (first, second)] == ["seen", "seen"]


def test_a_discharge_does_not_cover_graver_disease_that_was_graded_only_afterwards():
    discharged = [visit(0, 2), event("seen", 60)]
    assert step(*discharged, visit(30, read(4, day=70))) == ("urgent", 60)
    assert step(*discharged, visit(30, read(2, day=70))) == step(*discharged, visit(30, 4)) == ("recall", 425)
    assert step(*discharged, visit(90, 2)) == ("refer", 270)


def test_the_treated_stay_under_a_step_and_are_never_again_called_clear():
    treated = [visit(0, 4), event("treated", 20, until=110)]
    assert step(*treated) == ("hospital_care", 110)
    assert plan(*treated, event("seen", 110), visit(470, 0)).step.decision.reason.name == "treated_before"


def test_setting_a_sight_threatening_referral_aside_takes_grounds_and_a_doctor():
    attempts = [event("not_reached", day) for day in (1, 2, 3)]

    def status(*events):
        assert step(visit(0, 4), *events) == ("urgent", 30)
        return plan(visit(0, 4), *events).step.progress.status

    signed = event("set_aside", 4, by_doctor=True)
    assert status(*attempts, signed) == status(event("declined", 1), signed) == "set_aside"
    assert status(*attempts[:2], signed) == status(*attempts, event("set_aside", 4)) == "created"
    assert plan(visit(0, 4), *attempts, signed).step.progress.try_again_on == on(94)
    assert plan(visit(0, 2), *attempts, event("set_aside", 4), visit(50, 4)).step.progress.status == "created"


def test_a_doctor_may_choose_another_step_which_later_disease_still_overrides():
    watch = event("step_chosen", 1, until=120, chosen_kind=Kind.RECALL, by_doctor=True)
    assert step(visit(0, 2), watch) == ("recall", 120)
    assert step(visit(0, 2), replace(watch, by_doctor=False)) == ("refer", 180)
    assert step(visit(0, read(2, day=5)), watch) == ("refer", 180)
    sooner = replace(watch, chosen_kind=Kind.URGENT, day=on(7))
    assert step(visit(0, 2), sooner) == step(visit(0, 0), sooner) == ("urgent", 7)
    assert step(visit(0, 4), replace(watch, chosen_kind=Kind.REFER)) == ("refer", 120)


def test_poor_sight_is_explained_once_for_this_visit_and_the_next():
    explained = event("sight_explained", 1, acuities={"left": "CF"}, by_doctor=True)
    assert step(visit(0, 0, acuity_left="CF"), explained, visit(365, 0, acuity_left="CF")) == ("recall", 730)


def test_someone_who_comes_back_still_has_the_referral_that_they_left_with():
    assert plan(visit(0, 4), event("moved", 5, by_doctor=True)).step is None
    assert step(visit(0, 4), event("moved", 5, by_doctor=True), visit(300, 0)) == ("urgent", 30)
    after_death = plan(visit(0, 0), event("died", 5), visit(300, 4))
    assert (after_death.step.decision.kind, after_death.seen_after_death) == ("urgent", True)


def test_a_move_ends_a_sight_threatening_referral_only_when_a_doctor_who_knew_of_it_confirms():
    said = event("moved", 5)
    confirmed = event("moved", 6, by_doctor=True)
    assert plan(visit(0, 2), said).step is None
    for history in ([visit(0, 3), said], [visit(0, 4), said], [visit(0, read(4, day=9)), confirmed]):
        result = plan(*history)
        assert result.step.decision.kind.is_referral
        assert result.move_awaits_sign_off
    assert plan(visit(0, 4), said, confirmed, event("moved", 7)).step is None
    assert step(visit(0, 4), said, event("treated", 9, until=40)) == ("hospital_care", 40)
    assert plan(visit(0, 4), event("died", 3), said).departure == "died"


def test_a_new_photograph_takes_nobody_from_their_hospital_or_their_appointment():
    hospital = uuid4()
    history = [visit(0, 4), event("treated", 5, facility=hospital), event("booked", 6, until=60)]
    for later in ([], [visit(20)], [visit(20, 3)]):
        progress = plan(*history, *later).step.progress
        assert (progress.status, progress.facility, progress.appointment_on) == ("booked", hospital, on(60))


days = st.integers(0, 12)
stages = st.sampled_from([None, 0, 0, 1, 2, 3, 4])
reads = st.builds(read, stages, days, is_final=st.just(False), by_doctor=st.booleans(), is_amended=st.booleans())
visits = st.builds(visit, days, stages) | st.builds(visit, days, reads)
events = st.builds(
    event,
    st.sampled_from(Happening),
    days,
    st.integers(13, 400),
    by_doctor=st.booleans(),
    chosen_kind=st.sampled_from([Kind.URGENT, Kind.REFER, Kind.RETAKE, Kind.RECALL]),
)
histories = st.lists(visits | events, max_size=10)
thorough = settings(max_examples=400)


@thorough
@given(histories, st.randoms())
def test_the_order_of_arrival_does_not_matter_and_only_those_who_left_have_no_step(history, random):
    result = plan(*history)
    assert plan(*random.sample(history, len(history))) == result
    assert (result.step is None) == (result.departure in DEPARTURES)
    assert result.step is None or isinstance(result.step.decision.due_on, date)


@thorough
@given(histories)
def test_disease_in_a_standing_read_is_referred_unless_a_doctor_or_hospital_has_spoken_since(history):
    rulings = {*HOSPITAL_REPORTS, *DEPARTURES, Happening.STEP_CHOSEN, Happening.CARRIED_OVER}
    last_ruling = max((each.at for each in history if getattr(each, "what", None) in rulings), default=None)
    for screening in (each for each in history if isinstance(each, Screening)):
        stage = max(each.eyes["right"].stage or 0 for each in screening.reads) * (not screening.reads[0].is_amended)
        if stage >= 2 and (last_ruling is None or screening.at > last_ruling):
            assert step(*history)[0] in ({"urgent"} if stage == 4 else {"urgent", "refer"})


@thorough
@given(histories, st.lists(st.builds(event, st.sampled_from(["not_reached", "declined", "set_aside"]), days)))
def test_failing_to_reach_someone_never_changes_what_they_need(history, failures):
    before, after = plan(*history).step, plan(*history, *failures).step
    assert (before and before.decision) == (after and after.decision)
