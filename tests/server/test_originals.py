"""The file as received, files of several pages, and pictures that show no eye."""

import io
import uuid
import zipfile

import numpy as np
import pytest
from PIL import Image

from okulo.analysis.models import Result
from okulo.audit.models import Action, Event
from okulo.campaigns import server_clock
from okulo.grading.models import Priority
from okulo.pictures import originals
from okulo.privacy.erasure import withdraw_consent
from okulo.screening.models import Capture
from okulo.vault import store
from okulo_vision.kept_image import KeptImage
from okulo_worker import process
from tests import images
from tests.server.world import content_of, healthy, run_jobs, signed_in


@pytest.fixture
def reader(world):
    return signed_in(world.reader)


@pytest.fixture
def no_eye(shared_data):
    return Image.open(shared_data / "not-fundus" / "DSCN0010.jpg").convert("RGB")


@pytest.fixture
def trusted_clock(monkeypatch):
    monkeypatch.setattr(server_clock, "is_trusted", lambda: True)


def tiff(first, *more):
    return images.encode(first, "TIFF", save_all=True, append_images=more)


def files_in(folder):
    return sorted(path.relative_to(folder).parts[0] for path in folder.glob("*/*/*.sealed"))


def test_only_an_ophthalmologist_opens_the_file_as_received_and_that_is_recorded(world, reader, tmp_path):
    sent = images.with_metadata(images.retina(512))
    capture = world.visit({"left": sent}).captures.get()
    assert not any(images.NAME.encode() in path.read_bytes() for path in tmp_path.rglob("*.sealed"))
    assert world.admin.post(f"/images/{capture.id}/original/").status_code == 404

    response = reader.post(f"/images/{capture.id}/original/")
    assert content_of(response) == sent
    assert response["Content-Disposition"] == f'attachment; filename="{capture.visit.code}-left.jpg"'
    assert Event.objects.get(action=Action.ORIGINAL_OPENED).actor == world.reader.username

    withdraw_consent(world.administrator, capture.visit.person)
    store.delete_pending()
    assert files_in(tmp_path) == []


def test_the_file_is_kept_until_90_days_after_the_last_grade(world, later, trusted_clock, tmp_path):
    graded, amended, unread, broken = (world.visit(["left"], ["right"]) for _ in range(4))
    only_copy = world.visit({"left": healthy()[:5000]}, ["right"])
    later(days=30)
    for visit in (graded, amended, broken):
        world.grade(visit, left=0)
    world.grade(only_copy, left="ungradable")
    (tmp_path / broken.captures.get().image).write_bytes(b"rot")

    def kept():
        originals.delete_expired()
        store.delete_pending()
        assert files_in(tmp_path).count("uploads") == Capture.objects.exclude(upload="").count()
        return {each.visit for each in Capture.objects.exclude(upload="")}

    later(days=89)
    world.grade(amended, reason="Looked again", left=1)
    assert len(kept()) == 5
    later(days=2)
    assert kept() == {amended, unread, broken, only_copy}
    reader = signed_in(world.reader)
    assert "no longer kept" in reader.post(f"/images/{graded.captures.get().id}/original/").text
    assert reader.get(f"/images/{graded.captures.get().id}/").status_code == 200


def test_a_clock_that_jumps_ahead_deletes_no_file(world, later):
    visit = world.visit(["left"], ["right"])
    world.grade(visit, left=0)
    assert server_clock.is_trusted()
    later(days=365)
    originals.delete_expired()
    assert store.get(visit.captures.get().upload)


def test_analysing_again_undoes_a_decoders_mistake_and_returns_the_case_to_a_reader(world, reader, sick, monkeypatch):
    with monkeypatch.context() as faulty:
        faulty.setattr(process, "read_stored", lambda *_arguments: healthy())
        visit = world.visit({"left": sick()}, ["right"])
    world.grade(visit, left=0)
    capture = visit.captures.get()
    before = reader.get(f"/images/{capture.id}/").content

    for _ in range(2):
        assert reader.post(f"/images/{capture.id}/analyse-again/").status_code == 302
    run_jobs()
    visit.refresh_from_db()
    assert (visit.case.unread, visit.case.priority) == (True, Priority.URGENT)
    assert reader.get(f"/images/{capture.id}/").content != before
    assert Event.objects.filter(action=Action.ANALYSIS_REPEATED).count() == 1


@pytest.mark.parametrize("fails", [False, True])
def test_analysing_again_to_no_effect_leaves_the_grade_and_the_result(world, reader, monkeypatch, fails):
    visit = world.visit(["left"], ["right"])
    world.grade(visit, left=0)
    reader.post(f"/images/{visit.captures.get().id}/analyse-again/")
    if fails:
        monkeypatch.setattr(process, "read_stored", lambda *_arguments: b"no image")
    run_jobs()
    visit.refresh_from_db()
    assert (visit.case.unread, Result.objects.get().summary["triage"]) == (False, "routine")


def test_every_page_of_a_file_is_kept_and_the_worst_is_the_files_result(world, reader, sick):
    diseased = Image.open(io.BytesIO(sick()))
    visit = world.visit((), analysed=False)
    world.put_capture(visit.id, "left", tiff(images.retina(512), diseased), sent := uuid.uuid4())
    run_jobs()
    assert world.api.get(f"/api/v1/captures/{sent}/").json()["result"]["triage"] == "urgent"
    reader.post(f"/images/{visit.captures.get(page=0).id}/analyse-again/")
    run_jobs()

    first, second = visit.captures.order_by("page")
    assert [each.result.summary["triage"] for each in (first, second)] == ["routine", "urgent"]
    assert images.difference(images.pixels(reader.get(f"/images/{first.id}/").content), images.retina()) < 8
    assert reader.get(f"/cases/{visit.id}/").text.count("data-capture=") == 2


def test_a_tiff_of_oct_slices_is_one_volume(world, shared_data):
    slices = [Image.open(path).convert("L") for path in sorted((shared_data / "oct/images").iterdir())[:3]]
    assert world.visit({"left": tiff(*slices)}).captures.get().slices == 3


def test_when_the_model_keeps_failing_a_reader_still_gets_every_page(world, monkeypatch, later):
    monkeypatch.setattr(process, "analyser_for", None)
    visit = world.visit({"left": tiff(images.retina(400), images.retina(500))}, analysed=False)
    for _ in range(3):
        with pytest.raises(TypeError):
            run_jobs()
        later(minutes=2)
    run_jobs()
    assert [(bool(each.image), bool(each.result.error)) for each in visit.captures.all()] == [(True, True)] * 2


def test_a_picture_of_no_eye_is_covered_and_goes_into_no_export(world, reader, no_eye):
    visit = world.visit({"left": images.encode(no_eye, "TIFF")}, ["right"])
    url = f"/images/{visit.captures.get().id}/"
    assert reader.get(url).status_code == 409

    def exported():
        archive = zipfile.ZipFile(io.BytesIO(content_of(world.admin.post(f"/people/{visit.person_id}/copy/"))))
        fhir = content_of(world.admin.post(f"/cases/{visit.id}/fhir/"))
        return [sum(name.endswith(".jpg") for name in archive.namelist()), fhir.count(b"image/jpeg")]

    assert exported() == [0, 0]
    assert "Look at the picture first" in reader.post(f"{url}confirm-retina/").text
    assert reader.get(f"{url}?uncover").status_code == 200
    reader.post(f"{url}confirm-retina/")
    assert (reader.get(url).status_code, exported()) == (200, [1, 1])
    reader.post(f"{url}confirm-retina/", {"undo": ""})
    assert (reader.get(url).status_code, exported()) == (409, [0, 0])


@pytest.mark.parametrize("graded_by", ["model", "reader", None])
def test_a_poor_picture_that_a_referral_may_rest_on_can_not_be_deleted(world, reader, graded_by):
    visit = world.visit()
    result = Result.objects.get(capture__eye="left")
    result.summary |= {"gradable": False, "triage": "urgent" if graded_by == "model" else "retake"}
    result.save()
    if graded_by == "reader":
        world.grade(visit, right=0, left=4)
    url = f"/images/{result.capture_id}/"
    reader.get(url)
    reader.post(f"{url}delete/", {"sure": ""})
    assert visit.captures.count() == (2 if graded_by else 1)
    assert ("Picture deleted" in reader.get(f"/cases/{visit.id}/").text) == (not graded_by)


def test_a_reader_deletes_a_stray_picture_once_seen_and_sending_it_again_does_not_bring_it_back(
    world, reader, no_eye, tmp_path, django_capture_on_commit_callbacks
):
    visit = world.visit((), analysed=False)
    world.put_capture(visit.id, "left", file := tiff(no_eye, images.retina(512)), sent := uuid.uuid4())
    run_jobs()
    stray, retina = (f"/images/{each.id}/" for each in visit.captures.order_by("page"))
    assert "Look at the picture first" in reader.post(f"{stray}delete/", {"sure": ""}).text
    reader.get(f"{stray}?uncover")
    reader.get(retina)
    assert "can&#x27;t be deleted" in reader.post(f"{retina}delete/", {"sure": ""}).text
    assert "Delete for good" in reader.post(f"{stray}delete/").text
    assert visit.captures.count() == 2

    reader.post(f"{stray}delete/", {"sure": ""})
    with django_capture_on_commit_callbacks(execute=True):
        assert world.put_capture(visit.id, "left", file, sent).status_code == 200
    run_jobs()
    assert (files_in(tmp_path), visit.captures.count()) == (["images"], 1)
    assert np.mean(images.pixels(reader.get(retina).content)[..., 0]) > 100


def test_a_picture_deleted_while_it_is_analysed_again_stays_deleted(world, reader, no_eye, monkeypatch, tmp_path):
    url = f"/images/{world.visit({'left': images.encode(no_eye)}).captures.get().id}/"
    reader.get(f"{url}?uncover")
    reader.post(f"{url}analyse-again/")

    def delete_meanwhile(*_arguments, **_options):
        reader.post(f"{url}delete/", {"sure": ""})
        return KeptImage(b"a face")

    monkeypatch.setattr(process, "anonymise", delete_meanwhile)
    run_jobs()
    assert (files_in(tmp_path), Capture.objects.count()) == ([], 0)
