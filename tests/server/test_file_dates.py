"""A file keeps its own date, and only a wrong clock is corrected."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from okulo.api.wire import CLOCK_HEADER
from okulo.campaigns import server_clock
from okulo.screening.models import Visit
from tests.server.world import days_ago, healthy, run_jobs

LOST_DATES = [datetime(1970, 1, 1, tzinfo=UTC), datetime(1980, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)]


def send_file(world, captured_at, clock=None, person=None):
    capture = uuid.uuid4()
    document = {"participant": person or capture, "identity": {"name": "1.jpg"}, "visit": capture, "eye": "left"}
    document["captured_at"] = captured_at
    headers = {CLOCK_HEADER: clock.isoformat()} if clock else {}
    assert world.put(f"files/{capture}/", f"file/{capture}", document, healthy(), headers=headers).status_code == 201
    return Visit.objects.get(id=capture)


@pytest.mark.parametrize("days_old", [1, 729, 731, 9000])
@pytest.mark.parametrize("sender_ahead", [None, 0, 400, -4000])
def test_a_file_keeps_its_own_date_whatever_the_senders_clock_says(world, days_old, sender_ahead):
    taken = days_ago(days_old)
    clock = None if sender_ahead is None else days_ago(-sender_ahead)
    assert send_file(world, taken, clock).captured_at == taken


def test_the_dashboards_import_keeps_an_old_files_date(world):
    taken = datetime(2019, 5, 6, 10, tzinfo=UTC)
    form = {"file": SimpleUploadedFile("1.jpg", healthy()), "modified": int(taken.timestamp() * 1000)}
    world.admin.post(world.url("import/file/"), form)
    assert Visit.objects.get().captured_at == taken


@pytest.mark.parametrize("server_ahead", [366, -366, -9000])
def test_a_file_keeps_its_date_while_the_servers_clock_is_wrong(world, later, server_ahead):
    now = timezone.now()
    taken = days_ago(3)
    later(days=server_ahead)
    # The last sender is on the server's own machine, and shares its clock.
    for clock in (now, None):
        assert send_file(world, taken, clock).captured_at == taken
    assert send_file(world, taken, timezone.now()).captured_at == taken


@pytest.mark.parametrize("claimed", LOST_DATES)
def test_a_new_persons_file_with_an_impossible_date_is_dated_on_arrival(world, claimed):
    assert timezone.now() - send_file(world, claimed, timezone.now()).captured_at < timedelta(minutes=1)


@pytest.mark.parametrize("claimed", [datetime(2020, 2, 3, tzinfo=UTC), *LOST_DATES])
def test_grading_an_old_or_undated_file_leaves_an_overdue_recall_open(world, claimed):
    screened = world.visit(captured_at=days_ago(500))
    world.grade(screened, right=0, left=0)
    old = send_file(world, claimed, timezone.now(), screened.person_id)
    run_jobs()
    world.grade(old, left=0)
    assert old.final_grades.exists()
    assert screened.person.next_step.visit == screened


def test_a_phone_that_was_offline_for_years_keeps_its_date_and_a_reset_one_does_not(world, later):
    later(days=1)
    taken = timezone.now()
    later(days=1100)
    server_clock.confirm(world.administrator, timezone.localdate())
    clock = {CLOCK_HEADER: timezone.now().isoformat()}
    assert abs(world.visit(captured_at=taken, headers=clock).captured_at - taken) < timedelta(minutes=1)
    reset = world.visit(captured_at=datetime(2015, 1, 1, tzinfo=UTC), headers=clock)
    assert timezone.now() - reset.captured_at < timedelta(minutes=1)
