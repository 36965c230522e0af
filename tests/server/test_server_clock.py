"""A server whose clock jumps hides, locks and erases nothing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from okulo.analysis import heartbeat
from okulo.analysis.job_queue import due_jobs
from okulo.analysis.models import ANALYSIS_LANES, Heartbeat
from okulo.api.wire import CLOCK_HEADER
from okulo.audit.models import Action, Event
from okulo.campaigns import server_clock
from okulo.care import reminders
from okulo.care.models import Notice, Topic
from okulo.grading import queue
from okulo.grading.models import Reading
from okulo.people.models import Person
from okulo.privacy.erasure import erase
from okulo.privacy.retention import apply_retention_limits
from okulo.reporting import snapshots
from okulo.reporting.health import measure_health
from okulo.screening.models import Visit
from okulo.vault import keys, store
from okulo_worker.clock_repair import repair
from tests.server.care import step_of
from tests.server.world import days_ago, signed_in

YEAR = 366


def is_about(moment, expected):
    return abs(moment - expected) < timedelta(minutes=5)


def confirm(client, day):
    return client.post("/status/", {"today": day.isoformat()}, follow=True)


@pytest.fixture
def screened(world, settings):
    """Someone well, whose recall and retention limit are both a year away."""
    settings.SMS_URL = "http://127.0.0.1/never-called"
    world.configure(retention_years=1)
    visit = world.visit()
    world.grade(visit, right=0, left=0)
    return visit


def irreversible_work():
    reminders.queue_recall_reminders()
    apply_retention_limits()
    return Notice.objects.filter(topic=Topic.REMINDER).exists(), Person.objects.exclude(erased_at=None).exists()


def test_retention_erases_nobody_even_as_the_first_thing_to_run_after_a_jump(screened, later):
    later(days=YEAR)
    apply_retention_limits()
    assert not Person.objects.get().erased_at


def test_a_jump_holds_chores_and_shows_on_status_until_the_clock_comes_back(world, screened, later):
    later(days=YEAR)
    assert irreversible_work() == (False, False)
    assert "clock jumped" in world.admin.get("/status/").text
    later(days=-YEAR)
    repair()
    assert server_clock.is_trusted()
    assert irreversible_work() == (False, False)
    page = world.admin.get("/status/")
    assert "clock" not in page.context["problems"]
    assert "The clock jumped" in page.text
    assert Event.objects.filter(action=Action.CLOCK_JUMPED).count() == 2


def test_after_a_long_gap_only_an_administrator_who_gives_the_servers_date_releases_chores(world, screened, later):
    later(days=YEAR)
    today = timezone.localdate()
    assert confirm(signed_in(world.reader), today).status_code == 403
    assert "shows another date" in confirm(world.admin, today - timedelta(days=YEAR)).text
    assert irreversible_work() == (False, False)
    assert "clock" not in confirm(world.admin, today).context["problems"]
    assert Event.objects.get(action=Action.CLOCK_CONFIRMED).actor == world.administrator.username
    reminders.queue_recall_reminders()
    assert Notice.objects.filter(topic=Topic.REMINDER).exists()
    apply_retention_limits()
    assert Person.objects.get().erased_at


@pytest.mark.parametrize("step", [{"hours": 9}, {"days": 3}, {"days": 8}, {"minutes": -20}])
def test_sleep_a_week_off_or_a_small_correction_alarms_nobody(world, later, step):
    for _ in range(3):
        later(**step)
        assert server_clock.is_trusted()
    assert not Event.objects.filter(action=Action.CLOCK_JUMPED).exists()


def test_nothing_begun_a_year_ahead_waits_for_that_year(world, later, settings):
    settings.SMS_URL = "http://127.0.0.1/never-called"
    later(days=YEAR)
    world.grade(world.visit(), right=0, left=0)
    held = world.visit()
    first, second = world.readers(2)
    assert queue.take_next(first) == held
    world.visit(analysed=False)
    stray = store.stage("uploads/stray", b"")
    later(days=-YEAR)
    repair()
    assert queue.take_next(second) == held
    assert due_jobs().filter(lane__in=ANALYSIS_LANES).count() == 2
    assert max(Notice.objects.values_list("due_at", flat=True)) <= timezone.now()
    stray.refresh_from_db()
    assert is_about(stray.due_at, timezone.now() + 2 * store.COMMIT_WITHIN)


@pytest.mark.parametrize("confirmed_by_mistake", [False, True])
def test_dates_stored_a_year_ahead_are_moved_back(world, later, confirmed_by_mistake):
    before = world.visit(captured_at=days_ago(5))
    world.grade(before, right=4, left=0)
    later(days=YEAR)
    if confirmed_by_mistake:
        confirm(world.admin, timezone.localdate())
    during = world.visit(captured_at=days_ago(5))
    world.grade(during, right=4, left=0)
    withdrawn = world.visit().person
    erase(world.administrator, withdrawn, "withdrew")
    later(days=-YEAR)
    if confirmed_by_mistake:
        confirm(world.admin, timezone.localdate())
    repair()
    for visit in Visit.objects.filter(erased=False):
        assert is_about(visit.captured_at, days_ago(5))
        assert visit.person.last_visit_at == visit.captured_at
        assert is_about(visit.final_grades.get().decided_at, timezone.now())
    assert abs(step_of(during.person).due_on - step_of(before.person).due_on) <= timedelta(days=3)
    later(minutes=5)
    assert not world.visit(person=withdrawn.id).erased


@pytest.mark.parametrize("days", [YEAR, -YEAR, -27 * YEAR])
def test_a_phone_that_is_right_dates_its_visit_while_the_server_is_wrong(world, later, days):
    now = timezone.now()
    later(days=days)
    visit = world.visit(captured_at=now - timedelta(days=2), headers={CLOCK_HEADER: now.isoformat()})
    assert is_about(visit.captured_at, now - timedelta(days=2))


def test_a_dead_battery_hides_nobody_and_makes_nobody_old_enough_to_erase(world, screened, later):
    waiting = world.visit()
    later(days=-27 * YEAR)
    repair()
    assert not server_clock.is_trusted()
    assert list(queue.waiting_for(world.reader)) == [waiting.case]
    world.grade(world.visit(), right=0, left=0)
    later(days=27 * YEAR)
    assert irreversible_work() == (False, False)
    repair()
    assert server_clock.is_trusted()
    assert irreversible_work() == (False, False)
    for model, column in [(Visit, "captured_at"), (Person, "created_at"), (Reading, "created_at")]:
        assert all(is_about(each, timezone.now()) for each in model.objects.values_list(column, flat=True))


def test_true_records_from_the_day_that_a_slow_clock_showed_stay_as_they_are(world, screened, later):
    graded_at = Reading.objects.get().created_at
    later(days=40)
    confirm(world.admin, timezone.localdate())
    later(days=-40, hours=-0.5)
    server_clock.observe()
    later(days=40, hours=0.5)
    repair()
    assert Reading.objects.get().created_at == graded_at


def test_a_key_made_after_the_clock_came_back_becomes_current(world, later):
    later(days=YEAR)
    keys.add_sealing_key()
    later(days=-YEAR)
    newest = keys.add_sealing_key()
    assert world.api.get("/api/v1/device/").json()["key_id"] == newest


def test_a_pulse_or_snapshot_from_the_future_is_not_taken_for_fresh(world, later, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGE", 0)
    world.visit()
    later(days=YEAR)
    Heartbeat.objects.update_or_create(name=heartbeat.WORKER, defaults={"at": timezone.now()})
    snapshots.refresh_stale()
    later(days=-YEAR)
    snapshots.refresh_stale()
    assert "workers" in measure_health().problems
    assert is_about(snapshots.figures_of(world.campaign, "overview")[1], timezone.now())
