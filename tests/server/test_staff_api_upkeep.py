"""A script looks after imports, letters, plans, models and receivers with staff tokens."""

import uuid
from dataclasses import asdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from okulo.clinical.calibration import performance_at
from okulo.emr.models import Report
from okulo.reporting import dhis2
from tests.server.care import screened
from tests.server.filing import send
from tests.server.recall import registered
from tests.server.staff_api import token_client
from tests.server.test_staff_api import ESI, script
from tests.server.world import content_of


@pytest.fixture
def administrator(world):
    return script(token_client(world, world.administrator))


def test_a_tray_entry_is_matched_put_back_and_its_import_undone(world, administrator):
    esi = registered(world, **ESI)
    send(world, batch=uuid.uuid4())
    [entry] = administrator("get", "tray/")["results"]
    assert list(entry["files"].values()) == ["IMG_0041.jpg"]
    administrator("post", f"tray/{entry['id']}/match/", 204, person=esi.id)
    assert (esi.visits.count(), administrator("get", "tray/")["results"]) == (1, [])
    administrator("post", f"tray/{entry['id']}/undo-match/", 204)
    assert [each["id"] for each in administrator("get", "tray/")["results"]] == [entry["id"]]

    [batch] = administrator("get", "imports/")
    assert administrator("post", f"imports/{batch['id']}/undo/") == {"finished": True, "visits_left": 0}
    assert administrator("get", "tray/")["results"] == []


def test_a_roster_is_previewed_read_again_and_imported_once(world, administrator):
    file = SimpleUploadedFile("roster.csv", b"name,date of birth\nEsi Example,03/04/1961\n")
    preview = token_client(world, world.administrator).post("/api/v1/rosters/", {"file": file}).json()
    assert (preview["stage"], len(preview["summary"]["remarks"])) == ("previewed", 1)
    roster = f"rosters/{preview['id']}/"
    [row] = administrator("put", roster, date_order="day_first")["results"]
    assert (row["outcome"], row["identity"]["date_of_birth"]) == ("added", "1961-04-03")
    assert not world.campaign.people.exists()
    for _ in range(2):
        assert administrator("post", f"{roster}import/")["stage"] == "imported"
    assert world.campaign.people.count() == 1
    assert administrator("get", roster, show="skipped")["results"] == []


def test_a_lists_letters_are_printed_once_unless_withdrawn(world, administrator):
    screened(world)
    printed = administrator("post", "printings/", 201, list="referrals")
    assert (printed["count"], printed["more"]) == (1, False)
    assert content_of(administrator("get", f"printings/{printed['id']}/")).startswith(b"%PDF")
    administrator("post", "printings/", 409)
    administrator("post", f"printings/{printed['id']}/withdraw/", 204)
    administrator("post", "printings/", 201)


def test_the_plan_and_the_dhis2_file(world, administrator):
    screened(world)
    few, many = (administrator("get", "planner/", newcomers=count)["forecasts"][0] for count in (0, 1000))
    assert many["screenings"] > few["screenings"]
    administrator("get", "planner/", 400, uptake="nan")
    year = str(timezone.localdate().year)
    administrator("post", "dhis2/", 409, period=year)
    dhis2.save_ids(world.administrator, world.campaign, {"unit": "Programme01", "coverage_numerator": "Screened001"})
    [value] = administrator("post", "dhis2/", period=year)["dataValues"]
    assert value["dataElement"] == "Screened001"


def test_a_model_is_activated_and_rolled_back(administrator):
    first = administrator("get", "campaign/models/")["in_use"]
    wanted = {"grading_model": "densenet", "threshold": 0.2}
    administrator("post", "campaign/models/", 400, **wanted | {"threshold": 0.9})
    changed = administrator("post", "campaign/models/", **wanted)
    assert (changed["in_use"], changed["before"]) == (wanted, first)
    assert administrator("post", "campaign/models/roll-back/")["in_use"] == first


def test_a_proposal_that_no_longer_holds_can_only_be_declined(world):
    now = timezone.now()
    camera = world.campaign.camera_set.create(name="Desk camera")
    figures = asdict(performance_at([], 0.5))
    world.campaign.calibrations.create(camera=camera, threshold=0.5, figures=figures, proposed_at=now, changed_at=now)
    doctor = script(token_client(world))
    [proposal] = doctor("get", "calibrations/")["results"]
    doctor("post", f"calibrations/{proposal['id']}/", 409, action="accept")
    assert doctor("post", f"calibrations/{proposal['id']}/", action="decline")["status"] == "declined"


def test_a_failed_result_is_listed_and_tried_again(world, administrator):
    person = screened(world)
    receiver = world.campaign.receivers.create(name="Records", transport="hl7", is_paused=True)
    now = timezone.now()
    failed = receiver.transmissions.create(report=Report.objects.get(), failed_at=now, due_at=now.replace(2100, 1, 1))
    failed.seal("error", b"No answer")
    failed.save()
    assert [each["waiting"] for each in administrator("get", "receivers/")] == [1]
    [listed] = administrator("get", "receivers/failures/")["results"]
    assert (listed["person"], listed["error"]) == (str(person.id), "No answer")
    administrator("post", f"receivers/{receiver.id}/retry/", 204)
    assert receiver.transmissions.get().due_at <= timezone.now()
