"""Random but seeded histories of one case, with what must hold after every step, and at the end."""

from contextlib import suppress

from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from okulo.accounts.models import User
from okulo.audit.log import check_chain
from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.models import ReadingPolicy, Role
from okulo.common.errors import RefusedError
from okulo.grading import queue, readings
from okulo.grading.models import Case, Priority
from okulo.pictures import sides
from okulo.screening.locks import lock_visit
from okulo.screening.signals import Change, announce_visit_change
from tests.server.care import step_of
from tests.server.reading import model_finds

DOCTORS = 3
GRADERS = 2
staff = st.integers(0, DOCTORS + GRADERS - 1)
grades = st.sampled_from([0, 0, 1, 2, 3, 4, "ungradable"])
grading = st.tuples(st.sampled_from(["read", "read", "read", "amend"]), staff, grades, st.booleans())
changes = st.tuples(st.sampled_from(["news", "move", "move", "leave", "leave", "return"]), staff)


def act(world, visit, kind, user, grade=None, confirmed=False):
    capture = visit.captures.get()
    if kind == "news":
        announce_visit_change(lock_visit(visit), Change.PICTURES)
    elif kind == "move":
        sides.correct_side(user, capture, "unknown" if capture.eye == "left" else "left")
    elif kind in {"leave", "return"}:
        User.objects.filter(id=user.id).update(is_active=kind == "return")
    else:
        reason = "Looked again" if kind == "amend" else None
        world.grade(visit, user, reason=reason, confirmed=confirmed, **{capture.eye: grade})


def offered(visit):
    return [user for user in staff_of(visit.campaign_id, Ability.grade) if queue.waiting_for(user).exists()]


def check_case(visit):
    visit.refresh_from_db()
    standing = readings.standing_readings(visit)
    final = visit.final_grades.filter(revision=visit.case.revision).first()
    step = step_of(visit.person)
    assert len({each.reader_id for each in standing}) == len(standing)
    assert visit.case.has_been_read == bool(standing)
    assert (final is None) == visit.case.unread
    assert all(each.by_doctor for each in standing if each.type == "adjudication")
    if final:
        assert list(visit.final_grades.filter(latest=True)) == [final]
        assert final.reading in standing
        assert final.reading.by_doctor or not any(each.is_referable for each in standing)
        assert final.reading.findings().popitem()[1].gradable or step.kind != "recall"
        assert not offered(visit)
    else:
        assert step.kind != "recall"
        assert bool(offered(visit)) != Case.objects.without_reader().exists()
    for reading in [final.reading] if final else standing:
        assert step.is_referral or not reading.is_referable
        if reading.decision.kind == "urgent":
            assert (step.kind, visit.case.priority) == ("urgent", Priority.URGENT)


def test_no_history_loses_a_referral_or_leaves_a_case_that_the_staff_cannot_finish(world, sampled):
    visit = world.visit(["left"], ["right"])
    graders = [world.member(f"grader-{number}", Role.GRADER) for number in range(GRADERS)]
    users = [*world.readers(DOCTORS), *graders]

    @settings(max_examples=20, suppress_health_check=list(HealthCheck))
    @given(
        policy=st.sampled_from(ReadingPolicy),
        away=st.sets(staff),
        is_sampled=st.booleans(),
        model_stage=st.sampled_from([0, 3, 4]),
        history=st.lists(st.one_of(grading, grading, changes), min_size=3, max_size=9),
        last_grades=st.lists(grades, min_size=len(users) + 1, max_size=len(users) + 1),
    )
    def holds(policy, away, is_sampled, model_stage, history, last_grades):
        with transaction.atomic():
            world.configure(reading_policy=policy)
            sampled(is_sampled)
            if model_stage:
                model_finds(visit, "left", model_stage)
            for kind, who, *details in [*(("leave", each) for each in away), *history]:
                with suppress(RefusedError):
                    act(world, visit, kind, users[who], *details)
                check_case(visit)

            # With one doctor and whoever else is left, reading what the queue offers ends the case.
            act(world, visit, "return", users[0])
            for grade in last_grades:
                if readers := offered(visit):
                    reader = readers[0]
                    # A grader who is asked again can't lower her own referral, so she errs upwards.
                    is_asked_again = reader in graders and queue.has_read(reader, visit)
                    act(world, visit, "read", reader, 4 if is_asked_again else grade, confirmed=True)
                    check_case(visit)
            assert not Case.objects.get().unread
            assert not any(check_chain())
            transaction.set_rollback(True)

    holds()
