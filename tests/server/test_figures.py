"""The Overview's figures and the visit table, on the visits that are easy to miscount."""

import csv
import io
import json
import zipfile

from django.utils import timezone

from okulo.analysis.models import Result
from okulo.audit.models import Action
from okulo.exchange.visit_table import HEADER
from okulo.privacy.audit_trail import events_about
from okulo.privacy.erasure import withdraw_consent
from okulo.reporting.overview import overview
from tests.server.care import in_days, record
from tests.server.test_exchange import export
from tests.server.world import days_ago, healthy, run_jobs

RELEASED_COLUMNS = (
    "visit participant date site camera field_worker erased awaiting_reader diabetes diabetes_years pregnant dilated "
    "acuity_right acuity_left right_gradable right_stage right_oedema right_scan right_laser right_others "
    "left_gradable left_stage left_oedema left_scan left_laser left_others unknown_gradable unknown_stage "
    "unknown_oedema unknown_scan unknown_laser unknown_others basis model_stage model_score models_used "
    "follow_up_kind follow_up_reason follow_up_due_on follow_up_facility follow_up_status follow_up_appointment_on "
    "follow_up_outcome "
)


def table(world):
    return list(csv.DictReader(io.StringIO(export(world, "csv").decode("utf-8-sig"))))


def under_retake(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")
    world.put_capture(visit.id, "left", healthy())
    run_jobs()
    return visit


def test_a_retaken_visit_counts_once_in_turnaround(world):
    world.grade(under_retake(world), right=0, left=0)
    assert overview(world.campaign)["turnaround"]["bands"] == [1, 0, 0, 0, 0]


def test_a_visit_with_no_photograph_is_no_screening(world):
    world.visit(())
    figures = overview(world.campaign)
    assert (figures["funnel"]["registered"], figures["funnel"]["screened"]) == (1, 0)
    assert (figures["visits"], figures["months"]) == (0, [])


def test_a_visit_is_charted_as_healthy_only_if_every_eye_was_seen(world):
    world.grade(world.visit(), right=0, left="ungradable")
    world.grade(world.visit(), right=3, left="ungradable")
    world.grade(world.visit(["right"]), right=0)
    world.grade(world.visit(["right"], absent=["left"]), right=0)
    figures = overview(world.campaign)
    assert (figures["stages"], figures["unstaged"]) == ([1, 0, 0, 1, 0], {"ungradable": 1, "incomplete": 1})


def test_a_models_failure_is_not_the_workers_ungradable_image(world):
    visit = world.visit()
    Result.objects.all().delete()
    world.grade(visit, right=0, left=0, confirmed=True)
    assert not visit.final_grades.get().gradable
    figures = overview(world.campaign)
    assert (figures["ungradable"]["worker"], figures["funnel"]["graded"]) == ([("north-worker", 1, 0)], 1)


def test_no_export_grades_a_visit_under_retake(world):
    visit = under_retake(world)
    [row] = table(world)
    assert (row["awaiting_reader"], row["right_stage"], row["basis"], row["graded_on"]) == ("True", "", "", "")
    assert json.loads(export(world, "fhir"))["entry"][0]["resource"]["status"] == "registered"
    assert zipfile.ZipFile(io.BytesIO(export(world, "research"))).namelist() == ["labels.csv"]
    assert overview(world.campaign)["funnel"]["read"] == 0
    world.grade(visit, right=0, left=1)
    assert table(world)[0]["left_stage"] == "1"


def test_a_rate_says_what_it_is_a_share_of(world):
    world.grade(world.visit(), right=0, left="ungradable")
    world.grade(world.visit(), right=0, left=0)
    assert "1 of 2 (50.0%)" in world.admin.get(world.url()).text


def test_the_visit_table_gains_columns_at_its_end_and_its_record_numbers_are_audited(world):
    identity = {"name": "Test Person", "reference": "007/21", "sex": "female", "date_of_birth": "1960-01-01"}
    visit = world.visit(identity=identity, captured_at=days_ago(30))
    world.grade(visit, right=4, left=0)
    record(world.administrator, visit.person, "attended", on=in_days(-9))
    record(world.administrator, visit.person, "treated", on=in_days(-2))
    [row] = table(world)
    assert " ".join(HEADER).startswith(RELEASED_COLUMNS)
    age = timezone.localdate(visit.captured_at).year - 1960
    added = [age, "female", "007/21", in_days(0), in_days(-9), in_days(-2), False]
    assert list(row.values())[-7:] == list(map(str, added))
    assert events_about(visit.person).get(action=Action.RECORD_NUMBERS_EXPORTED).actor == "north-admin"

    withdraw_consent(world.administrator, visit.person)
    assert list(table(world)[0].values())[-7:] == ["", "", "", *map(str, added[3:])]
