"""Random but seeded histories of one case, with what must hold after every step."""

from contextlib import suppress
from datetime import date

from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from okulo.audit.log import check_chain
from okulo.campaigns.models import Protocol
from okulo.care import progress
from okulo.care.findings import EyeFinding
from okulo.care.follow_ups import decided
from okulo.care.states import AFTER_ATTENDING, NEED_A_REASON, Outcome, Status
from okulo.common.errors import RefusedError
from okulo.grading import queue, readings
from okulo.grading.settling import decision_of, standing_readings
from okulo.screening.models import Visit
from okulo.screening.priority import reprioritise

findings = st.sampled_from(
    [*(EyeFinding(True, stage, "none") for stage in (0, 0, 0, 1, 2, 3, 4)), EyeFinding(False, None)]
)
grading = st.tuples(st.sampled_from(["read", "read", "amend"]), st.integers(0, 4), findings)
following = st.tuples(st.just("step"), st.sampled_from([*Status, *Outcome]), st.sampled_from(["", "why"]))
seeded = settings(max_examples=40, suppress_health_check=list(HealthCheck))


def act(world, visit, readers, kind, first, second):
    if kind == "news":
        reprioritise(visit, news=True)
    elif kind == "step":
        if follow_up := visit.follow_ups.filter(outcome="").first():
            progress.record_step(world.administrator, follow_up, first, second, date(2099, 1, 1))
    else:
        submission = readings.Submission(
            visit.revision, {"left": second}, visit.readings.count(), remarks={"reason": "r"}
        )
        (readings.save_reading if kind == "read" else readings.amend)(readers[first], visit, submission)


def check_case(visit, readers):
    standing, follow_up = standing_readings(visit), decided(visit)
    assert len({each.reader_id for each in standing}) == len(standing)
    read_by = set(visit.readings.filter(revision=visit.revision).values_list("reader", flat=True))
    for reader in readers:
        assert queue.waiting_for(reader).exists() == (visit.unread and reader.id not in read_by)
    final = visit.final_grades.filter(revision=visit.revision).first()
    assert (final is None) == visit.unread
    if final:
        assert len(standing) >= 3 or visit.campaign.protocol != Protocol.TRIPLE
        assert follow_up.is_referral or not decision_of(final.reading).for_disease
        assert final.reading.findings()["left"].gradable or follow_up.kind != "recall"
    if any(each.kind == "urgent" for each in ([final.reading] if final else standing)):
        assert follow_up.kind == "urgent"


def check_follow_ups(visit):
    for follow_up in visit.follow_ups.all():
        steps = list(follow_up.steps.all())
        assert steps[0].what == "created"
        assert (steps[-1].what == follow_up.outcome) == bool(follow_up.closed_at)
        assert follow_up.outcome not in AFTER_ATTENDING or follow_up.status == "attended"
        assert follow_up.outcome not in NEED_A_REASON or steps[-1].unseal("note")
        if follow_up.outcome == "superseded":
            assert visit.follow_ups.filter(created_at__gt=follow_up.created_at).exists()


def test_no_history_loses_a_case_or_a_referral(world):
    visit_id, readers = world.visit(["left"], ["right"]).id, world.readers(5)

    @seeded
    @given(
        st.sampled_from(Protocol),
        st.lists(st.one_of(grading, grading, following, st.just(("news", 0, 0))), min_size=6, max_size=14),
    )
    def holds(protocol, history):
        with transaction.atomic():
            world.configure(protocol=protocol)
            for step in history:
                with suppress(RefusedError):
                    act(world, Visit.objects.get(id=visit_id), readers, *step)
                check_case(Visit.objects.get(id=visit_id), readers)
            check_follow_ups(Visit.objects.get(id=visit_id))
            assert not any(check_chain())
            transaction.set_rollback(True)

    holds()


def test_a_referral_closes_only_with_an_outcome_or_a_reason(world):
    visit = world.visit(["left"], ["right"])
    world.grade(visit, left=3)

    @seeded
    @given(st.lists(following, min_size=5, max_size=20))
    def holds(history):
        with transaction.atomic():
            for step in history:
                with suppress(RefusedError):
                    act(world, visit, [], *step)
            check_follow_ups(visit)
            assert not visit.follow_ups.filter(outcome__in=["superseded", "erased", "screened_again"]).exists()
            transaction.set_rollback(True)

    holds()
