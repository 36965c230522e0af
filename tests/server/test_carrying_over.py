"""Puts odd old steps through the upgrade's last stage. `tests/upgrade` has the whole upgrade, on real old data."""

from datetime import timedelta

import pytest

from okulo.campaigns.models import Role
from okulo.care.carrying_over import carry_over
from okulo.care.models import Fact, NextStep, VisitStep
from okulo.clinical.record import Happening


def carried_over(**old):
    """Gives what becomes of the only person's step, had the migration left it so."""
    NextStep.objects.update(carried_over=True, **old)
    carry_over()
    return NextStep.objects.get()


def test_a_visit_that_had_led_to_nothing_refers_and_the_old_recalls_owner_stays(world):
    world.grade(world.visit(), right=2, left=0)
    VisitStep.objects.all().delete()
    owner = world.member("coordinator", Role.COORDINATOR)
    step = carried_over(kind="recall", reason="none", facility=None, owner=owner)
    assert (step.kind, step.owner, step.review) == ("refer", owner, "upgrade")
    assert VisitStep.objects.get().kind == "refer"


def test_an_open_recall_that_a_recorded_death_ends_is_listed(world):
    visit = world.visit()
    world.grade(visit, right=0, left=0)
    Fact.objects.create(person=visit.person, what=Happening.MOVED_OR_DIED, at=visit.captured_at + timedelta(seconds=1))
    step = carried_over()
    assert (step.kind, step.review) == ("none", "upgrade")


@pytest.mark.parametrize(("days", "review"), [(-4, "upgrade"), (-1, ""), (1, ""), (4, "upgrade")])
def test_a_referral_is_never_put_back_and_only_a_days_difference_passes_unseen(world, days, review):
    world.grade(world.visit(), right=2, left=0)
    todays = NextStep.objects.get().due_on
    step = carried_over(due_on=todays + timedelta(days))
    assert step.review == review
    assert step.due_on == (todays + timedelta(days) if days == -4 else todays)
