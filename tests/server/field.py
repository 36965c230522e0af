"""A field worker's phone, through the API."""

import uuid
from copy import copy

from django.test import Client

from okulo.audit.models import Event
from okulo.campaigns import devices


def with_phone_of(world, worker):
    other = copy(world)
    other.device, token = devices.enrol(worker, worker, world.campaign, "Another phone")
    other.api = Client(headers={"Authorization": f"Bearer {token}"})
    return other


def correct(world, kind, correction_id=None, **document):
    correction_id = correction_id or uuid.uuid4()
    return world.put(f"{kind}s/{correction_id}/", f"{kind}/{correction_id}", document)


def listed(world, *, names=True):
    """The worker's list, by each person's id."""
    worklist = world.api.get("/api/v1/worklist/", {"names": names}).json()
    return {uuid.UUID(each["id"]): each for each in worklist["people"]}


def identity_of(person):
    person.refresh_from_db()
    return person.unseal_json("identity")


def actors(action):
    return list(Event.objects.filter(action=action).values_list("actor", flat=True))
