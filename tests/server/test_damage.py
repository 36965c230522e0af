"""One stored file that is damaged or missing is reported, and stops nothing else."""

import errno
import io
import zipfile

import pytest
from django.core.files.base import File

from okulo.analysis.models import Job
from okulo.audit.models import Action, Event
from okulo.pictures import damage
from okulo.vault import store
from okulo.vault.envelope import UnopenableError
from tests.server.world import content_of, run_jobs, signed_in

HARM = {
    "missing": lambda path: path.unlink(),
    "damaged": lambda path: path.write_bytes(path.read_bytes()[:-9] + bytes(9)),
}


def names_in(response):
    return zipfile.ZipFile(io.BytesIO(content_of(response))).namelist()


@pytest.mark.parametrize("harm", HARM)
def test_pages_letters_and_exports_go_on_without_the_image(world, tmp_path, harm):
    visit = world.visit()
    world.grade(visit, right=3, left=3)
    lost, whole = visit.captures.all()
    HARM[harm](tmp_path / lost.image)
    reader = signed_in(world.reader)

    for kind, suffix in [("research", ".jpg"), ("dicom", ".dcm")]:
        names = names_in(world.admin.post(world.url("export/"), {"kind": kind}))
        assert [sum(name.endswith(end) for name in names) for end in (suffix, "left-out.txt")] == [1, 1]
    assert len(names_in(world.admin.post(f"/people/{visit.person_id}/copy/"))) == 3
    assert content_of(world.admin.post(f"/cases/{visit.id}/fhir/")).count(b"image/jpeg") == 1
    letter = reader.post(f"/referrals/{visit.person_id}/letter/", {"to": "hospital"})
    assert content_of(letter).count(b"/DCTDecode") == 1
    assert [reader.get(f"/images/{each.id}/").status_code for each in (lost, whole)] == [409, 200]
    assert "missing or damaged" in reader.get(f"/cases/{visit.id}/").text
    assert damage.damaged_captures().get().image_damage == harm
    assert Event.objects.filter(action=Action.DAMAGE_FOUND).count() == 1

    reader.post(f"/images/{lost.id}/analyse-again/")
    run_jobs()
    assert reader.get(f"/images/{lost.id}/").status_code == 200
    assert not damage.damaged_captures().exists()


@pytest.mark.parametrize("harm", HARM)
def test_a_lost_upload_goes_to_a_reader_and_is_analysed_once_it_is_put_back(world, tmp_path, harm):
    visit = world.visit(["left"], ["right"], analysed=False)
    path = tmp_path / visit.captures.get().upload
    saved = path.read_bytes()
    HARM[harm](path)
    run_jobs()
    assert not Job.objects.exists()
    assert "missing or damaged" in world.api.get(f"/api/v1/visits/{visit.id}/").json()["captures"][0]["error"]
    world.grade(visit, left="ungradable")

    path.write_bytes(saved)
    assert damage.check_files(damage.damaged_captures().get()) == []
    run_jobs()
    visit.refresh_from_db()
    assert (visit.case.unread, visit.captures.get().result.summary["triage"]) == (True, "routine")


def test_the_rolling_check_finds_damage_that_nobody_has_met_and_then_rests(world, tmp_path, django_assert_num_queries):
    captures = [each for _ in range(4) for each in world.visit().captures.all()]
    for capture in captures:
        HARM["damaged"](tmp_path / capture.upload)
    check = damage.RollingCheck()
    for _ in range(4):
        check()
    assert set(damage.damaged_captures()) == set(captures)
    with django_assert_num_queries(0):
        check()


def test_a_bad_sector_is_damage_to_one_file_and_not_an_outage(world, monkeypatch):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    store.put("images/00/a.sealed", b"image")
    monkeypatch.setattr(File, "read", staticmethod(fail))
    with pytest.raises(UnopenableError):
        store.get("images/00/a.sealed")
