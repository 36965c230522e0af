from itertools import islice

import pytest
from django.db import DatabaseError, connection, transaction

from okulo.audit import log
from okulo.audit.models import Action, ChainHead, Event
from okulo.ops import rotation, verification
from okulo.ops.stored import sealed_values
from okulo.people.models import Person
from okulo.pictures import damage
from okulo.screening.models import Capture
from okulo.vault import store


def test_the_database_refuses_to_change_the_log(world):
    for change in (lambda: Event.objects.update(actor="x"), Event.objects.all().delete):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            change()


def cut_off_and_move_the_head():
    Event.objects.latest("number").delete()
    last = Event.objects.latest("number")
    ChainHead.objects.update(number=last.number, digest=last.digest)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: Event.objects.filter(number=2).update(actor="someone else"),
        lambda: Event.objects.filter(number=2).delete(),
        lambda: Event.objects.latest("number").delete(),
        cut_off_and_move_the_head,
    ],
    ids=["edited", "removed", "cut off", "cut off with the head moved"],
)
def test_damage_to_the_log_is_found_even_after_more_events(world, spoil):
    assert not any(log.check_chain())
    drops = ["audit_event_append_only ON audit_event"]
    for trigger in ["audit_event_no_update", "audit_event_no_delete"] if connection.vendor == "sqlite" else drops:
        connection.cursor().execute(f"DROP TRIGGER {trigger}")
    spoil()
    assert any(log.check_chain())
    log.record(Action.SIGNED_IN, world.reader)
    assert any(log.check_chain())


def test_a_missing_or_swapped_image_is_found_and_noted(world, tmp_path):
    world.visit()
    assert not any(verification.check_captures())
    first, second = tmp_path.glob("images/*/*.sealed")
    first.replace(second)
    assert sorted(each.split()[-1] for each in verification.check_captures()) == ["damaged.", "missing."]
    assert damage.damaged_captures().count() == 2


def test_resealing_names_what_is_damaged_and_moves_the_rest(world, tmp_path):
    spoiled = world.visit(["left"])
    whole = world.visit(["left"])
    capture = spoiled.captures.get()
    (tmp_path / capture.image).write_bytes(b"spoiled")
    Person.objects.filter(id=spoiled.person_id).update(sealed_identity=b"spoiled")
    identity = f"The identity of person {spoiled.person_id} is damaged."
    assert list(filter(None, verification.check_sealed_values())) == [identity]

    key_id = rotation.rotate()
    assert list(filter(None, rotation.reseal())) == [identity, f"The image of capture {capture.id} is damaged."]
    assert store.get_sealed(whole.captures.get().image)[6:14].hex() == key_id
    assert damage.damaged_captures().get() == capture


def test_resealing_passes_over_a_capture_that_was_deleted_meanwhile(world):
    world.visit(analysed=False)
    steps = rotation.reseal()
    assert not any(islice(steps, len(list(sealed_values())) + 1))
    Capture.objects.all().delete()
    assert list(steps) == [None]
