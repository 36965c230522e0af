import io
import json
import uuid
import zipfile
from unittest import mock

import pytest
from django.apps import apps

from okulo.analysis import job_queue, results
from okulo.audit.log import check_chain
from okulo.audit.models import Event
from okulo.ops.verification import check_captures
from okulo.people.corrections import correct_identity
from okulo.people.models import Duplicate, Person
from okulo.privacy.retention import apply_retention_limits
from okulo.screening.models import Visit
from okulo.vault import store
from okulo.vault.sealed_columns import PREFIX, HasSealedColumns
from okulo_vision.kept_image import KeptImage
from tests.server.world import content_of, days_ago, healthy, run_jobs, signed_in, standing

ABENA = {"name": "Abéna Mensah", "phone": "+233 20 555 0147", "date_of_birth": "1961-03-25"}


@pytest.mark.parametrize(
    ("first", "second", "flagged"),
    [
        (ABENA, {"name": "MENSAH, abena", "date_of_birth": "1961-03-25"}, True),
        (ABENA, {"name": "Abena Mensah", "phone": "020-555-0147"}, True),
        (ABENA, ABENA | {"name": "Abina Mensa"}, True),
        (ABENA, {"name": "Abena Mensah"}, True),
        ({"name": "فاطمة أحمد", "phone": "0205550147"}, {"name": "فاطمه احمد", "phone": "٠٢٠٥٥٥٠١٤٧"}, True),
        ({"name": "A", "reference": "mrn 7"}, {"name": "B", "reference": "MRN7"}, True),
        (ABENA, {"name": "Abena Mensah", "date_of_birth": "1990-01-01"}, False),
        (ABENA, {"name": "Kofi Mensah", "phone": ABENA["phone"]}, False),
    ],
)
def test_two_registrations_of_one_person_are_flagged(world, elsewhere, first, second, flagged):
    elsewhere.visit((), identity=first)
    for identity in (first, second):
        world.visit((), identity=identity)
    assert Duplicate.objects.count() == flagged


def test_a_correction_that_makes_two_people_match_flags_them_once(world):
    world.visit((), identity=ABENA)
    other = world.visit((), identity={"name": "Abina Mensa"}).person
    correct_identity(world.administrator, other, ABENA | {"name": "Abina Mensa"})
    assert Duplicate.objects.get().later == other
    Duplicate.objects.all().delete()
    correct_identity(world.administrator, other, ABENA | {"name": "Abina Mensa", "language": "fr"})
    assert not Duplicate.objects.exists()


def test_merging_joins_histories_and_a_phone_can_still_use_either_code(world):
    old = world.visit(identity={"name": "Abena Mensah"}, captured_at=days_ago(400))
    new = world.visit(identity=ABENA)
    for visit in (old, new):
        world.grade(visit, right=0, left=0)
    url = f"/people/duplicates/{Duplicate.objects.get().id}/"
    assert "Abéna" in world.admin.get(url).text
    world.admin.post(url, {"action": "merge"})
    assert standing() == [("recall", "none")]
    world.visit((), person=new.person_id, identity=ABENA)

    assert set(Visit.objects.values_list("person", flat=True)) == {old.person_id}
    assert old.person.code in world.admin.post("/people/", {"text": new.code.lower()}, follow=True).text
    assert Person.objects.get(id=old.person_id).unseal_json("identity")["phone"] == ABENA["phone"]
    assert "Previous visit" in signed_in(world.reader).get(f"/cases/{new.id}/").text


def test_a_phone_finds_a_person_but_learns_no_name(world, elsewhere):
    visit = world.visit(identity=ABENA, captured_at=days_ago(360))
    world.grade(visit, right=0, left=0)

    def search(programme, **details):
        return programme.api.post("/api/v1/participants/search/", details, "application/json")

    for details in ({"code": visit.code.replace("0", "O")}, {"name": "abena mensah", "phone": "0205550147"}):
        [found] = search(world, **details).json()
        assert set(found) == {"id", "code", "last_visit_at", "sex", "birth_year", "name_agrees"}
        assert found["code"] == visit.code
        assert search(elsewhere, **details).json() == []
    assert search(world, name="Abena Mensah").json() == []
    assert world.api.get("/api/v1/participants/expected/").json() == {"ids": [str(visit.person_id)]}
    assert [search(world, code="x").status_code for _ in range(60)][-1] == 429


def test_a_corrected_phone_number_is_what_a_search_finds(world):
    person = world.visit((), identity=ABENA).person
    world.admin.post(f"/people/{person.id}/identity/", ABENA | {"phone": "024 111 2222"})
    assert person.code in world.admin.post("/people/", {"text": "+233241112222"}, follow=True).text
    assert "Nothing matches" in world.admin.post("/people/", {"text": ABENA["phone"]}, follow=True).text
    assert not any(text in str(list(Event.objects.values())) for text in ("Mensah", "111 2222"))


def sealed_values():
    models = [model for model in apps.get_models() if issubclass(model, HasSealedColumns) and model.__name__ != "User"]
    return [
        (model.__name__, field.name)
        for model in models
        for field in model._meta.fields  # noqa: SLF001
        if field.name.startswith(PREFIX) and model.objects.exclude(**{field.name: None}).exists()
    ]


def test_withdrawal_erases_identity_images_and_notes_and_leaves_the_chain_whole(world, tmp_path):
    visit = world.visit(identity=ABENA, context={"pregnant": True})
    world.grade(visit, right=3, left=0)
    world.grade(visit, reason="Abena rang", right=4, left=0)
    world.admin.post(f"/referrals/{visit.person_id}/", {"what": "note", "note": "Her son is Kofi"})
    world.put_capture(visit.id, "left", healthy())
    in_flight, url = job_queue.lease_next(), f"/people/{visit.person_id}/erase/"
    assert len(sealed_values()) == 4
    assert world.admin.post(url, {"code": "wrong"}).status_code == 400

    world.admin.post(url, {"code": visit.code})
    results.keep_image(in_flight.capture, in_flight.capture, KeptImage(healthy()))
    assert world.put_capture(visit.id, "right", healthy()).status_code == 200
    late = uuid.uuid4()
    world.put_visit(late, person=visit.person_id, captured_at=days_ago(1))
    world.put_capture(late, "left", healthy())
    run_jobs()

    assert (sealed_values(), standing(), list(tmp_path.rglob("*.sealed"))) == ([], [], [])
    assert set(Person.objects.values_list("name_key", "phone_key", "birth_key").get()) == {""}
    assert not Visit.objects.filter(case__unread=True).exists()
    assert not any([*check_chain(), *check_captures()])
    assert world.api.get(f"/api/v1/visits/{visit.id}/").json()["erased"]
    assert "have been erased" in signed_in(world.reader).get(f"/cases/{visit.id}/").text


def test_a_crash_between_storing_a_file_and_recording_it_leaves_nothing_after_erasure(world, tmp_path, later):
    visit = world.visit(eyes=["right"], analysed=False)
    for crashing, step in [
        ("capture_intake.capture_received.send", lambda: world.put_capture(visit.id, "left", healthy())),
        ("models.Capture.save", run_jobs),
    ]:
        with mock.patch(f"okulo.screening.{crashing}", side_effect=ZeroDivisionError), pytest.raises(ZeroDivisionError):
            step()
    [image] = tmp_path.glob("images/*/*")
    image.with_name(f"{image.name}.killed.partial").touch()
    store.delete_pending()
    assert len(list(tmp_path.glob("*/*/*"))) == 4

    world.admin.post(f"/people/{visit.person_id}/erase/", {"code": visit.code})
    later(hours=1)
    store.delete_pending()
    assert list(tmp_path.glob("*/*/*")) == []


def test_a_file_that_was_stored_too_slowly_is_not_acknowledged_and_a_recorded_one_is_kept(world, later):
    visit, put = world.visit(eyes=["right"], analysed=False), store.put
    with mock.patch.object(store, "put", lambda *file: (put(*file), later(minutes=31))):
        assert world.put_capture(visit.id, "left", healthy()).status_code == 503
    later(days=1)
    store.delete_pending()
    assert store.get(visit.captures.get().upload)


def test_retention_erases_the_long_gone_but_nobody_who_is_still_owed_care(world, later):
    gone, referred, unread = (world.visit(captured_at=days_ago(400)) for _ in range(3))
    recent = world.visit(captured_at=days_ago(300))
    for visit, stage in [(gone, 0), (referred, 3), (recent, 0)]:
        world.grade(visit, right=stage, left=0)
    form = {"name": "north", "language": "en", "reading_policy": "single"}
    form |= {"coordinator": world.administrator.id, "retention_years": 1}
    assert "would erase people at once" in world.admin.post(world.url("settings/"), form).text
    apply_retention_limits()
    assert not Visit.objects.filter(erased=True).exists()
    world.admin.post(world.url("settings/"), form | {"erase_after_1": "on"})
    apply_retention_limits()
    assert list(Visit.objects.filter(erased=True)) == [gone]
    assert store.get(unread.captures.first().image)


def test_a_persons_copy_holds_their_record_and_images_and_nobody_elses(world):
    visit = world.visit(identity=ABENA, context={"diabetes": "type_2"})
    world.visit(identity={"name": "Someone Else"})
    world.grade(visit, right=2, left=0)
    archive = zipfile.ZipFile(io.BytesIO(content_of(world.admin.post(f"/people/{visit.person_id}/copy/"))))
    record = json.loads(archive.read("record.json"))
    assert record["registrations"] == [ABENA | {"code": visit.code}]
    assert [(each["diabetes"], each["readings"][0]["eyes"]["right"]["stage"]) for each in record["visits"]] == [
        ("type_2", 2)
    ]
    assert "north-reader" in {event["actor"] for event in record["who_used_this_record"]}
    assert len(archive.namelist()) == 4
