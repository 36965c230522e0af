"""Random but seeded histories of two people, with the rules that must hold after every step.

That a case can always be finished is held in the grading workflow's own property test.
"""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from okulo.campaigns.models import Facility, Role
from okulo.care import facts
from okulo.care.models import Delivery, Fact, NextStep, Notice, Topic
from okulo.care.records import chart_of
from okulo.clinical.checks import FOR_DOCTORS
from okulo.clinical.findings import EyeFinding
from okulo.clinical.record import HOSPITAL_REPORTS, Happening
from okulo.common.errors import RefusedError
from okulo.grading import workflow
from okulo.grading.models import EyeGrade
from okulo.people.models import Person
from okulo.privacy import merging
from okulo.screening.models import Visit
from tests.server.care import in_days
from tests.server.world import days_ago

FAILURES = (Happening.NOT_REACHED, Happening.REFUSED, Happening.SET_ASIDE)
index = st.integers(0, 5)
common = st.sampled_from([*FAILURES, Happening.BOOKED, Happening.SENT, Happening.ASSIGNED])
acts = st.one_of(
    st.tuples(st.just("grade"), index, index, st.sampled_from([None, 0, 2, 3, 4, 4])),
    st.tuples(st.just("record"), index, index, common | st.sampled_from(Happening), st.sampled_from([0, 0, 5, 25])),
    st.tuples(st.just("record"), index, index, common, st.just(0)),
    st.tuples(st.sampled_from(["retract", "merge", "unmerge"]), index, index),
)


class History:
    def __init__(self, world):
        self.world = world
        self.doctor = world.reader
        self.staff = [world.reader, world.member("coordinator", Role.COORDINATOR)]
        self.readers = [world.reader, world.member("grader", Role.GRADER)]
        first, second = (world.visit(["left"], ["right"], captured_at=days_ago(age)) for age in (40, 30))
        third = world.visit(["left"], ["right"], captured_at=days_ago(10), person=first.person_id)
        self.visits = [each.id for each in (first, second, third)]
        self.people = [first.person_id, second.person_id]
        self.facilities = [world.facility, Facility.objects.create(campaign=world.campaign, name="District")]
        self.facilities[1].in_use = False
        self.facilities[1].save()

    def grade(self, who, which, stage):
        visit = Visit.objects.get(id=self.visits[which % 3])
        findings = {"left": EyeFinding(stage is not None, stage, "none")}
        seen = visit.readings.count()
        submission = workflow.Submission(visit.case.revision, findings, seen, remarks={"reason": "r"}, confirmed=True)
        reader = self.readers[who % 2]
        has_read = visit.readings.filter(reader=reader).exists()
        (workflow.save_reading if visit.case.unread and not has_read else workflow.amend_reading)(
            reader, visit, submission
        )

    def record(self, who, which, what, ago):
        details = {"facility": self.facilities[which // 2 % 2], "owner": self.doctor, "chosen_kind": "recall"}
        entry = facts.Entry(what, in_days(-ago), "Noted", in_days(5 + which), seen_early=True, **details)
        facts.record_fact(self.staff[who % 2], Person.objects.get(id=self.people[which % 2]), entry)

    def retract(self, who, which):
        standing = list(Fact.objects.filter(retracted_at=None).order_by("recorded_at"))
        if standing:
            facts.retract_fact(self.staff[who % 2], standing[which % len(standing)], "A slip")

    def merge(self, _who, _which):
        merging.merge(self.doctor, merging.propose(self.doctor, *Person.objects.all()))

    def unmerge(self, _who, _which):
        if made := merging.last_merge(Person.objects.get(id=self.people[0])):
            merging.undo_merge(self.doctor, made)


def check_one_step_each():
    """The stored step is what the record calls for, whatever order its facts came in."""
    assert NextStep.objects.count() == Person.objects.filter(merged_into=None).count()
    for step in NextStep.objects.select_related("person__campaign"):
        planned = chart_of(step.person).plan().step
        if planned:
            assert step.decision == (planned.decision.kind, planned.decision.reason.name, planned.decision.due_on)
            assert step.owner_id
        else:
            assert step.person.facts.filter(what__in=["died", "moved"], retracted_at=None).exists()


def check_disease_is_referred():
    grades = EyeGrade.objects.filter(stage__gte=2, reading__amendment=None).select_related("reading__visit")
    for grade in grades:
        visit = grade.reading.visit
        rulings = visit.person.facts.filter(what__in=[*HOSPITAL_REPORTS, *FOR_DOCTORS], retracted_at=None)
        overruled = visit.final_grades.filter(reading__by_doctor=True).exclude(reading=grade.reading)
        step = visit.person.next_step
        if not (step.departure or overruled.exists() or rulings.filter(at__gte=visit.captured_at).exists()):
            assert step.kind in ({"urgent"} if grade.stage == 4 else {"urgent", "refer"})


def check_set_aside():
    for step in NextStep.objects.filter(status="set_aside", kind="urgent"):
        standing = step.person.facts.filter(retracted_at=None)
        assert standing.filter(what="set_aside", by_doctor=True).exists()
        assert standing.filter(what="not_reached").count() >= 3 or standing.filter(what="declined").exists()


def check_told(before, started_at):
    """With no gateway, each thing that someone must be told is a notice on the list."""
    new = Notice.objects.filter(due_at__gte=started_at)
    for old in before:
        person = Person.objects.get(id=old.person_id)
        step = (person.merged_into or person).next_step
        own = new.filter(person=step.person_id)
        if step.departure:
            assert not step.person.notices.filter(facility=None, delivery=Delivery.NO_ADDRESS).exists()
        elif (
            old.status == "booked"
            and step.status in {"created", "sent"}
            and step.reason not in {"return", "under_hospital"}
        ):
            assert own.filter(topic=Topic.CANCELLED).exists()
        has_lost_it = step.is_referral and step.facility_id != old.facility_told_id
        if (
            old.facility_told_id
            and (has_lost_it or step.reason in {"none", "awaiting_grade"})
            and old.status != "attended"
        ):
            assert own.filter(topic=Topic.WITHDRAWAL, facility=old.facility_told_id).exists()


def test_no_history_loses_a_person_or_leaves_anyone_misinformed(world):
    history = History(world)

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from([2, 4]), st.lists(acts, min_size=8, max_size=14))
    def holds(stage, steps):
        with transaction.atomic():
            history.grade(0, 0, stage)
            for name, *details in steps:
                before = list(NextStep.objects.order_by("person"))
                started_at = timezone.now() - timedelta(microseconds=1)
                with suppress(RefusedError):
                    getattr(history, name)(*details)
                check_one_step_each()
                check_disease_is_referred()
                check_set_aside()
                check_told(before, started_at)
                if name == "record" and details[2] in FAILURES:
                    assert [each.decision for each in NextStep.objects.order_by("person")] == [
                        each.decision for each in before
                    ]
            transaction.set_rollback(True)

    holds()
