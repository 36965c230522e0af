"""A study of graded photographs, from the folder to the report and its deletion."""

import csv
import io

import pytest
from django.db import connection

from okulo.analysis import grading_models
from okulo.analysis.models import Job
from okulo.analysis.thresholds import thresholds_of
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Camera
from okulo.common.proportions import wilson_interval
from okulo.grading import calibrations
from okulo.ops import rotation
from okulo.people.models import Person
from okulo.privacy.erasure import withdraw_consent
from okulo.screening.models import Capture, Visit
from okulo.validation import intake, studies
from okulo.validation.models import Study, StudyFile, Task
from okulo.validation.results import Measurement
from okulo.vault import store
from okulo_worker.process import process_next
from tests import images
from tests.server.studies import StudyPage, run_tasks, summary_of
from tests.server.world import content_of, healthy


@pytest.fixture
def page(world):
    return StudyPage(world)


def stored_files(folder):
    store.delete_pending()
    return list(folder.rglob("*.sealed"))


def listed(page, query=""):
    lines = csv.DictReader(io.StringIO(content_of(page.get(f"list/{query}")).decode("utf-8-sig")))
    return {line["file"] or line["person"]: line for line in lines}


def test_a_folder_becomes_a_report_and_nothing_else(page, tmp_path):
    files = {
        "2025/Mensah-40417_OD.jpg": healthy(),
        "2025/IM1.dcm": images.dicom_file([images.pixels(healthy())], PatientID="40417", ImageLaterality="L"),
        "2025/40418_OD.jpg": b"not a picture",
    }
    assert page.offer(files | {"2025/Thumbs.db": b"x"}).json() == {"wanted": list(files), "ignored": ["2025/Thumbs.db"]}
    page.upload(files)
    assert len(stored_files(tmp_path)) == 3
    assert not any(b"not a picture" in each.read_bytes() for each in stored_files(tmp_path))
    run_tasks()
    shown = page.give_grades("Patient ID,Right,Left\n40417,0,1\n40418,3,\n40419,2,\n").text
    assert "40419" in shown
    assert "not a readable image" in shown

    lines = listed(page)
    assert [lines["2025/IM1.dcm"][name] for name in ("person", "eye", "person_grade")] == ["40417", "left", "mild"]
    assert (lines["2025/40418_OD.jpg"]["outcome"], lines["40419"]["outcome"]) == ("ungradable", "left out")
    assert page.get("report/").context["overall"]["people"] == 2
    assert stored_files(tmp_path) == []
    assert not any(model.objects.exists() for model in (Person, Visit, Capture, Job, Task))
    with connection.cursor() as cursor:
        for model in (Study, StudyFile, Event):
            cursor.execute(f"SELECT * FROM {model._meta.db_table}")  # noqa: SLF001
            cells = [bytes(cell) if isinstance(cell, memoryview) else cell for row in cursor.fetchall() for cell in row]
            assert "Mensah" not in str(cells)
    assert not any(rotation.reseal())
    assert listed(page) == lines


def test_an_interrupted_upload_resumes_and_is_never_taken_for_whole(page):
    files = {f"all/none/{name}.jpg": healthy() for name in "ab"}
    page.offer(files)
    for _twice in range(2):
        page.send("all/none/a.jpg", files["all/none/a.jpg"])
    assert Task.objects.count() == 1
    run_tasks()
    assert "This report is incomplete" in page.get("report/").text
    assert page.offer(files).json()["wanted"] == ["all/none/b.jpg"]
    assert page.offer(files | {"all/none/a.jpg": b"another size"}).json()["wanted"] == list(files)
    page.press("remove-missing")
    assert not StudyFile.objects.exists()
    assert page.send("all/none/b.jpg", b"x").status_code == 409


def test_screening_goes_before_a_study_that_came_first(world, page):
    page.upload({"all/a.jpg": healthy()})
    visit = world.visit(["left"], analysed=False)
    process_next()
    assert hasattr(visit.captures.get(), "result")
    assert Task.objects.get().attempts == 0


def test_a_file_that_a_restore_left_out_is_asked_for_again(page, tmp_path):
    files = {"all/a.jpg": healthy()}
    page.upload(files)
    stored_files(tmp_path)[0].unlink()
    run_tasks()
    assert page.offer(files).json()["wanted"] == ["all/a.jpg"]


def test_a_file_that_keeps_killing_workers_is_given_up(page):
    page.upload({"all/a.jpg": healthy()})
    Task.objects.update(attempts=3)
    run_tasks()
    assert "failed several times" in page.get().text


def test_limits_hold_back_the_sender(page, monkeypatch):
    monkeypatch.setattr(intake, "MOST_BYTES_WAITING", 1)
    monkeypatch.setattr(intake, "MOST_FILES", 2)
    assert page.offer(dict.fromkeys("abc", b"xx")).status_code == 413
    page.offer(dict.fromkeys("ab", b"xx"))
    assert [page.send(path, b"xx").status_code for path in "ab"] == [204, 429]
    assert page.offer({"\ud800": b""}).status_code == 400


@pytest.mark.parametrize("by", ["hand", "age"])
def test_deleting_a_study_leaves_nothing(page, tmp_path, later, by):
    page.upload({"all/a.jpg": healthy()})
    studies.delete_expired()
    assert Study.objects.exists()
    if by == "hand":
        page.press("delete")
    else:
        later(days=181)
        studies.delete_expired()
    later(days=1)
    assert stored_files(tmp_path) == []
    assert not any(model.objects.exists() for model in (Study, StudyFile, Task))
    assert Event.objects.filter(action=Action.STUDY_DELETED).count() == 1


def test_a_study_of_another_model_can_start_again_with_its_grades(world, page):
    page.add_analysed("all/a.jpg", Measurement(summary_of(0.1)))
    page.give_grades("file,grade\na.jpg,0\n")
    grading_models.activate(world.administrator, world.campaign, "densenet", None)
    assert "no longer in use" in page.get().text
    shown = page.press("restart").context
    assert (shown["study"].grading_model, shown["counts"]["expected"], len(shown["table"].rows)) == ("densenet", 1, 1)


def test_the_report_counts_people_hours_and_misses(world, page):
    world.configure(refer_threshold=0.2)
    Study.objects.update(thresholds={"refer": 0.2})
    # Each is a person's camera, grade and score, and any fault of their photograph.
    people = [
        *[("A", 0, 0.03, None)] * 6,
        ("A", 1, 0.25, None),
        ("A", 0, 0.03, "dark"),
        ("A", 2, 0.6, None),
        ("a", 3, 0.15, None),
        ("=B", 2, 0.25, None),
        ("=B", 2, 0.03, "dark"),
        ("=B", "U", 0.03, None),
    ]
    table = ["file,patient,camera,grade"]
    for number, (camera, grade, score, fault) in enumerate(people, 5000):
        page.add_analysed(f"all/{number}.jpg", Measurement(summary_of(score, fault)))
        table.append(f"{number}.jpg,<b>{number},{camera},{grade}")
    page.give_grades("\n".join(table))

    report = page.get("report/").context
    overall = report["overall"]
    assert overall["sensitivity"] == {"value": 2 / 3, "interval": wilson_interval(2 / 3, 3)}
    assert (overall["specificity"]["value"], overall["ungradable"]["value"]) == (6 / 8, 2 / 13)
    assert (overall["cleared"], overall["hours_saved"]) == (8, pytest.approx(8 * 0.9 * 6 / 60))
    assert (overall["missed"], overall["grave_missed"], overall["ungradable_cleared"]) == (1, 1, 1)
    assert [(row["camera"], row["people"], row["missed"]) for row in report["cameras"]] == [("A", 10, 1), ("=B", 3, 0)]
    missed = {row["threshold"]: row["missed"] for row in report["sweep"]}
    assert (missed[0.1], missed[0.2], missed[0.3]) == (0, 1, 2)

    assert "&lt;b&gt;5009" in page.get("missed/").text
    assert [visit.label for visit, *_ in page.get("missed/?threshold=0.3&camera=1").context["people"]] == ["<b>5010"]
    assert listed(page)["all/5009.jpg"]["outcome"] == "missed"
    assert listed(page)["all/5010.jpg"]["camera"] == "'=B"
    for_the_ministry = content_of(page.get("report/download/")).decode()
    assert "66.7%" in for_the_ministry
    assert not any(text in for_the_ministry for text in ("5009.jpg", ";5009", "href"))

    assert "No row names the columns" in page.give_grades("nonsense").text
    assert page.get("report/").context["overall"]["missed"] == 1
    page.give_grades("\n".join(table).replace("a,3", "a,0"))
    assert page.get("report/").context["overall"]["missed"] == 0


def add_people(page, count):
    """Adds people of whom every third is referable, and whom a threshold near 0.4 tells apart."""
    Study.objects.update(thresholds={"refer": 0.1})
    for number in range(count):
        stage, score = ("moderate", 0.6) if number % 3 == 0 else ("none", 0.2 + number / 1000)
        page.add_analysed(f"all/{stage}/{1000 + number}_OD.jpg", Measurement(summary_of(score)))


def test_a_study_proposes_a_calibration_that_lasts_only_while_its_grades_do(world, page):
    camera = Camera.objects.create(campaign=world.campaign, name="Van")

    def propose():
        return page.client.post(f"{page.url}propose/", {"camera": camera.id, "people_of": ""}, follow=True)

    assert "Too few people" in propose().text
    add_people(page, 60)
    assert "rests on this study" in propose().text
    page.give_grades("file,grade\n1000_OD.jpg,0\n")
    assert not camera.calibrations.proposed().exists()

    page.press("remove-grades")
    propose()
    calibrations.review_all()
    calibrations.accept(world.reader, camera.calibrations.proposed().get())
    page.press("delete")
    assert 0.25 < thresholds_of(world.campaign).of(camera.id) < 0.6


@pytest.mark.parametrize("how", ["withdrawal", "by hand"])
def test_one_person_can_be_taken_out_of_a_study(world, page, how):
    for path in ("all/40417_OD.jpg", "all/IMG_1.jpg", "all/40418_OD.jpg"):
        page.add_analysed(path, Measurement(summary_of(0.1)))
    page.give_grades("file,patient,grade\n40417_OD.jpg,,0\nIMG_1.jpg,40417,1\nlost.jpg,40417,1\n40418_OD.jpg,,0\n")
    if how == "withdrawal":
        visit = world.visit((), identity={"name": "Test Person", "reference": "040417"})
        withdraw_consent(world.administrator, visit.person)
    else:
        assert "Nobody has that" in page.press("remove-person", reference=" ").text
        page.client.post(page.url, {"action": "remove-person", "reference": "40417"})
    assert b"40417" not in Study.objects.get().unseal("names")
    assert list(listed(page)) == ["all/40418_OD.jpg"]
