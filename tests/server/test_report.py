"""The Report and Planner tabs, from real visits to pages and files."""

import csv
import io
import json

import openpyxl
import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role, Site
from okulo.care.models import Channel, Delivery, Topic
from okulo.reporting import ledger, planner, snapshots
from okulo.reporting.models import LedgerPart
from okulo.reporting.overview import overview
from tests.server.care import in_days, record
from tests.server.world import content_of, days_ago, signed_in


@pytest.fixture
def people(world):
    """An urgent referral that was treated, a routine one that was lost, an ungradable visit, and a bare one."""
    world.site = Site.objects.create(campaign=world.campaign, name="=Market")

    def screened(days, sex, born, right, **more):
        identity = {"name": f"Test {born}", "sex": sex, "date_of_birth": f"{in_days(0).year - born}-01-01"}
        visit = world.visit(identity=identity, captured_at=days_ago(days), **more)
        world.grade(visit, right=right, left=0)
        visit.readings.update(created_at=days_ago(days - 1))
        return visit.person

    treated = screened(60, "female", 65, 4, site=world.site.id)
    record(world.administrator, treated, "treated", on=in_days(-30))
    lost = screened(300, "male", 45, 3, site=world.site.id)
    unclear = screened(2, "female", 45, "ungradable")
    record(world.administrator, unclear, "reached")
    invited = world.visit((), captured_at=days_ago(200)).person
    for person, topic, delivery, days in [
        (invited, Topic.INVITATION, Delivery.SENT, 100),
        (lost, Topic.INVITATION, Delivery.NOT_POSTED, 310),
        (treated, Topic.RESULT, Delivery.SENT, 50),
    ]:
        at = days_ago(days)
        person.notices.create(topic=topic, channel=Channel.LETTER, delivery=delivery, due_at=at, sent_at=at)
    day = world.campaign.screening_days.create(site=world.site, date=in_days(-2), places=9)
    day.bookings.create(person=unclear, invited_at=days_ago(9))
    day.bookings.create(person=lost)
    return {"treated": treated, "lost": lost, "unclear": unclear, "invited": invited}


def figures(world, query=""):
    findings = world.admin.get(world.url(f"report/?{query}")).context["findings"]
    return {each.measure.name: (each.tally.yes, each.tally.whole) for each in findings}


def listed(client, url):
    return [counted.person for counted, _identity in client.get(url).context["people"]]


def test_the_measures_by_period_and_group_and_the_people_behind_them(world, people):
    assert figures(world) == {
        "coverage": (2, 3),
        "uptake": (1, 2),
        "ungradable": (1, 3),
        "graded": (1, 3),
        "results": (2, 3),
        "referred": (2, 3),
        "urgent": (1, 1),
        "routine": (0, 1),
        "by_due_date": (1, 2),
        "treated": (1, 1),
        "lost": (1, 2),
    }
    assert figures(world, f"first={in_days(-60)}&last={in_days(-60)}")["referred"] == (1, 1)
    assert figures(world, f"first={in_days(-299)}&last={in_days(-61)}")["referred"] == (0, 0)
    assert figures(world, f"first={in_days(1)}&last={in_days(9)}")["coverage"] == (0, 0)
    groups = (f"clinic={world.site.id}", "clinic=none", "sex=1", "age=3", "sex=1&age=3")
    assert [figures(world, each)["referred"] for each in groups] == [(2, 2), (0, 1), (1, 2), (1, 2), (0, 1)]

    assert listed(world.admin, world.url("report/lost/")) == [people["lost"]]
    assert Event.objects.get(action=Action.NAME_LISTED).subject == str(people["lost"].id)
    assert listed(world.admin, world.url("report/coverage/?answer=left_out")) == [people["treated"]]
    assert listed(world.admin, world.url("report/referred/")) == [people["lost"], people["treated"]]
    codes = content_of(world.admin.get(world.url("report/uptake/?copy=csv"))).decode()
    [_header, row] = csv.reader(io.StringIO(codes))
    assert (row[0], row[-1]) == (people["invited"].code, str(in_days(-100)))
    assert "Test 65" in world.admin.get(world.url("report/treated/?copy=print")).text
    assert overview(world.campaign)["funnel"]["invited"] == 2
    assert "Still not seen 90 days" in world.admin.get(world.url("report/full/")).text

    workbook = openpyxl.load_workbook(io.BytesIO(content_of(world.admin.post(world.url("report/?sex=2")))))
    assert ("Lost to follow-up", "=Market", 1, 1, 100, 0, 0) in workbook["Clinic"].values
    assert workbook["Clinic"]["B2"].data_type == "s"
    assert ("Sex", "Male") in workbook["Period"].values


def test_every_sheet_of_a_workbook_says_when_its_history_is_made_up(world):
    def marked():
        workbook = openpyxl.load_workbook(io.BytesIO(content_of(world.admin.post(world.url("report/")))))
        return {"made up" in str(list(sheet.values)) for sheet in workbook}

    visits = world.visit().person.visits
    assert marked() == {False}
    visits.update(synthetic=True)
    assert marked() == {True}


def test_a_large_campaign_has_the_same_figures_from_a_dated_snapshot(world, people, monkeypatch, later):
    live = figures(world)
    monkeypatch.setattr(snapshots, "LARGE", 1)
    monkeypatch.setattr(ledger, "PEOPLE_A_PART", 3)
    for page in ("report/", "report/lost/", "planner/"):
        assert "being worked out" in world.admin.get(world.url(page)).text
    snapshots.refresh_stale()
    assert figures(world) == live
    assert listed(world.admin, world.url("report/referred/")) == [people["lost"], people["treated"]]
    assert "Figures from" in world.admin.get(world.url("planner/")).text

    record(world.administrator, people["lost"], "attended")
    assert figures(world) == live
    later(minutes=11)
    snapshots.refresh_stale()
    assert figures(world)["lost"] == (0, 2)
    assert LedgerPart.objects.values("at").distinct().count() == 1


def test_a_bad_period_is_explained_and_an_empty_campaign_has_a_report(world):
    for query in ("first=2024-02-30", "first=2024-02-02&last=2024-02-01", "last=9999-12-31", "clinic=x", "age=99"):
        assert "errorlist" in world.admin.get(world.url(f"report/?{query}")).text, query
    assert "errorlist" in world.admin.get(world.url("planner/?hours=0&places=nan")).text
    assert set(figures(world).values()) == {(0, 0)}
    assert listed(world.admin, world.url("report/coverage/?page=9&answer=x")) == []
    assert world.admin.get(world.url("planner/?hours=5&places=5&minutes=2")).status_code == 200
    assert world.admin.get(world.url("report/nothing/")).status_code == 404


def test_a_second_reader_does_not_learn_who_was_referred(world):
    world.configure(reading_policy="double")
    first, second = world.readers(2)
    second = world.member(second.username, Role.COORDINATOR)
    visit = world.visit()
    world.grade(visit, first, right=4, left=0)
    url = world.url("report/referred/")
    assert (listed(world.admin, url), listed(signed_in(second), url)) == ([visit.person], [None])
    assert visit.code.encode() not in content_of(signed_in(second).get(f"{url}?copy=csv"))


def test_a_dhis2_data_value_set_has_the_programmes_own_ids_and_counts_each_person_once(world, people):
    setup = world.url("report/dhis2/ids/")
    ids = {
        "unit": " Programme01",
        f"unit_{world.site.id}": "MarketUnit1",
        "coverage_numerator": "Screened001",
        "coverage_denominator": "Eligible001.AllAges0001",
    }
    assert "must first enter" in world.admin.post(world.url("report/dhis2/")).text
    for wrong in ({"unit": "1rogramme01"}, {"unit": ""}, {"lost_numerator": "Screened001"}):
        assert "errorlist" in world.admin.post(setup, ids | wrong).text
    assert world.admin.post(setup, ids).status_code == 302

    month = f"{in_days(0):%Y%m}"
    values = json.loads(content_of(world.admin.post(world.url("report/dhis2/"), {"period": month})))
    eligible = {"dataElement": "Eligible001", "categoryOptionCombo": "AllAges0001", "period": month}
    screened = {"dataElement": "Screened001", "period": month}
    assert values == {
        "dataValues": [
            screened | {"orgUnit": "Programme01", "value": "1"},
            eligible | {"orgUnit": "Programme01", "value": "2"},
            screened | {"orgUnit": "MarketUnit1", "value": "1"},
            eligible | {"orgUnit": "MarketUnit1", "value": "1"},
        ]
    }
    assert world.admin.post(world.url("report/dhis2/"), {"period": "soon"}).status_code == 400


def test_the_planner_uses_the_programmes_own_rates_and_says_where_they_are_thin(world, monkeypatch):
    returning = world.visit(captured_at=days_ago(360))
    world.grade(returning, right=0, left=0)
    world.grade(world.visit(person=returning.person_id), right=2, left=0)
    for _ in range(2):
        world.grade(world.visit(captured_at=days_ago(100)), right=0, left=0)
    url = world.url("planner/?newcomers=1038&hours=1&places=1")
    page = world.admin.get(url)
    assert page.context["plan"].thin == {"uptake", "outcomes", "referrals", "returns", "seconds", "model"}
    assert "Too few screenings have been graded" in page.text
    assert page.context["plan"].register.clear_since == {100: 2}

    monkeypatch.setattr(planner, "FEW", 4)
    page = world.admin.get(f"{url}&uptake=50&minutes=6")
    assert page.context["plan"].counts["days_away"] == 360
    (everyone, year), *by_model = page.context["plan"].forecasts[365]
    assert everyone.threshold is None
    assert (year.screenings, year.grader_hours, year.referrals) == pytest.approx((520, 52, 130))
    assert by_model
    assert not any(option.is_measured or option.is_allowed for option, _year in by_model)
    assert "Not proven safe" in page.text
