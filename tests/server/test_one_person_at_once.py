"""Merging, correcting, grading and erasing one person at the same moment, with real threads on PostgreSQL."""

import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from okulo.people.models import Duplicate, Person
from okulo.privacy import merging
from okulo.screening.models import Visit
from tests.server.world import World, signed_in

ROUNDS = 6


def use_database(name):
    connection.close()
    connection.close_pool()
    connection.settings_dict["NAME"] = name


@pytest.fixture
def committed_world(django_db_setup, django_db_blocker):
    """Threads see only what is committed, and the audit log can't be emptied afterwards, so this uses a copy."""
    if connection.vendor != "postgresql":
        pytest.skip("SQLite runs one transaction at a time")
    original = connection.settings_dict["NAME"]
    with django_db_blocker.unblock():
        connection.creation.clone_test_db("threads", verbosity=0)
        use_database(f"{original}_threads")
        yield World("north")
        use_database(original)


def at_once(requests, rng):
    start = threading.Barrier(len(requests))

    def send(request, delay):
        start.wait()
        time.sleep(delay)
        try:
            return request().status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, requests, [rng.uniform(0, 0.05) for _ in requests]))


def one_round(world, rng):
    name = f"Example {rng.random()}"
    people = [uuid.UUID(int=rng.getrandbits(128)) for _ in range(4)]
    visits = [world.visit((), person=person, identity={"name": name}) for person in people]
    merging.merge(world.administrator, Duplicate.objects.get(earlier=people[0], later=people[1]))
    withdrawing = rng.choice([visits[0], visits[2]])

    def post(user, address, **form):
        client = signed_in(user)
        return lambda: client.post(address, form)

    administrator = world.administrator
    pairs = Duplicate.objects.filter(later__in=people)
    requests = [
        post(administrator, f"/people/{withdrawing.person_id}/erase/", code=withdrawing.code),
        *(post(administrator, f"/people/duplicates/{pair.id}/", action="merge") for pair in pairs),
        post(administrator, f"/people/{people[0]}/same-as/", code=visits[3].code),
        post(administrator, f"/people/{rng.choice(people)}/identity/", name=name, phone="0205550147"),
        post(world.reader, f"/cases/{visits[2].id}/", revision=visits[2].case.revision, seen=0),
        lambda: world.put_visit(uuid.uuid4(), person=people[1], captured_at=visits[0].captured_at),
    ]
    statuses = at_once(requests, rng)
    assert max(statuses) < 500
    person = Person.objects.get(id=withdrawing.person_id)
    person = person.merged_into or person
    if statuses[0] == 302:
        assert all(each.erased_at and not each.sealed_identity for each in (person, *person.aliases.all()))
        assert not person.visits.filter(erased=False).exists()
    assert not Visit.objects.filter(person__merged_into__isnull=False).exists()
    return statuses[0] == 302


def test_nothing_deadlocks_and_the_erased_stay_erased(committed_world):
    erasures = [one_round(committed_world, random.Random(seed)) for seed in range(ROUNDS)]
    assert any(erasures)
