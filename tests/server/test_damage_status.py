"""What Status and the metrics say of damaged images and incomplete backups."""

from django.test import Client

from okulo.audit import log
from okulo.audit.models import Action
from okulo.pictures.damage import check_files
from okulo.vault import store


def test_damaged_images_are_counted_and_listed_only_for_their_own_administrators(world, elsewhere, settings):
    settings.METRICS_TOKEN = "token"
    ours, theirs, whole = (each.visit(eyes=["left"]) for each in (world, elsewhere, world))
    store.delete(ours.captures.get().image)
    store.put_sealed(theirs.captures.get().image, b"rot")
    for visit in (ours, theirs, whole):
        check_files(visit.captures.get())
    page = world.admin.get("/status/")
    assert "damage" in page.context["problems"]
    assert [visit.code in page.text for visit in (ours, theirs, whole)] == [True, False, False]
    assert "okulo_damaged_images 2.0" in Client().get("/metrics", headers={"Authorization": "Bearer token"}).text


def test_the_advice_depends_on_which_copy_is_left(world):
    capture = world.visit(eyes=["left"]).captures.get()
    store.delete(capture.image)
    check_files(capture)
    assert "analysed again" in world.admin.get("/status/").text
    store.delete(capture.upload)
    check_files(capture)
    assert "photograph this eye again" in world.admin.get("/status/").text


def test_a_backup_with_files_missing_needs_attention_until_a_whole_one_is_made(world):
    log.record(Action.BACKUP_MADE, log.SYSTEM, detail="2 files missing")
    assert "Keep your older backups" in world.admin.get("/status/").text
    log.record(Action.BACKUP_MADE, log.SYSTEM)
    assert not {"backup", "backup_incomplete"} & world.admin.get("/status/").context["problems"]
