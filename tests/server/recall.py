"""Screening days and calls, through the services."""

import uuid

from okulo.campaigns.models import Site
from okulo.clinical.record import Happening
from okulo.people.identity import set_identity
from okulo.people.models import Person
from okulo.people.signals import announce_change
from okulo.recall import calls, days
from okulo.recall.call_lists import call_lists
from okulo.recall.filters import UNFILTERED
from tests.server.care import in_days, record


def clinic(world, name="Market clinic"):
    return Site.objects.get_or_create(campaign=world.campaign, name=name)[0]


def day_plan(world, ahead, places=10, **more):
    return days.DayPlan(
        **{"site": clinic(world), "date": in_days(ahead), "places": places, "staff": [world.worker]} | more
    )


def plan(world, ahead, places=10, **more):
    return days.plan_day(world.administrator, day_plan(world, ahead, places, **more))


def registered(world, name="Sample Person", kind=None, due_in=0, **identity):
    """Adds someone who has never been screened, or whom a doctor has given a step of some kind."""
    person = Person(id=uuid.uuid4(), campaign=world.campaign)
    set_identity(person, {"name": name, "phone": "+233205550147", **identity})
    person.save()
    announce_change([person.id])
    if kind:
        record(world.reader, person, "step_chosen", chosen_kind=kind, day=in_days(due_in))
    return person


def photographed(world, person, **visit):
    visit_id = uuid.uuid4()
    assert world.put_visit(visit_id, person=person.id, **visit).status_code == 201
    return visit_id


def ring(world, person, result, **more):
    return calls.record_call(world.administrator, person, uuid.uuid4(), Happening(result), **more)


def to_ring_for(world, person):
    lists = call_lists(world.administrator, UNFILTERED)
    return {name for name, each in lists.items() if each.steps.filter(person=person).exists()}


def standings(person):
    return [each.standing for each in person.bookings.order_by("day__date", "booked_at")]
