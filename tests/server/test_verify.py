import pytest
from django.db import DatabaseError, connection, transaction

from okulo.audit import log
from okulo.audit.models import Action, ChainHead, Event
from okulo.screening import images
from okulo.screening.models import Capture


def test_the_database_refuses_to_change_the_log(world):
    for change in (lambda: Event.objects.update(actor="x"), Event.objects.all().delete):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            change()


def cut_off_and_move_the_head():
    Event.objects.latest("number").delete()
    last = Event.objects.latest("number")
    ChainHead.objects.update(number=last.number, digest=last.digest)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Event.objects.filter(number=2).update(actor="someone else"),
        lambda: Event.objects.filter(number=2).delete(),
        lambda: Event.objects.latest("number").delete(),
        cut_off_and_move_the_head,
    ],
    ids=["edited", "removed", "cut off", "cut off with the head moved"],
)
def test_damage_to_the_log_is_found_even_after_more_events(world, damage):
    assert not any(log.check_chain())
    drops = ["audit_event_append_only ON audit_event"]
    for trigger in ["audit_event_no_update", "audit_event_no_delete"] if connection.vendor == "sqlite" else drops:
        connection.cursor().execute(f"DROP TRIGGER {trigger}")
    damage()
    assert any(log.check_chain())
    log.record(Action.SIGNED_IN, world.reader)
    assert any(log.check_chain())


def test_a_missing_or_swapped_image_is_found(world, tmp_path):
    world.visit()
    assert not any(map(images.damage_to, Capture.objects.all()))
    first, second = tmp_path.rglob("*.sealed")
    first.replace(second)
    assert sorted(images.damage_to(each).split()[-1] for each in Capture.objects.all()) == ["damaged.", "missing."]
