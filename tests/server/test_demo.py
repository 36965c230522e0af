"""The demo's made-up history."""

import json
from dataclasses import replace

from django.utils import timezone

from okulo.accounts.models import User
from okulo.analysis.models import Job, Result
from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.models import Campaign
from okulo.campaigns.protocols import present_protocol
from okulo.care.models import Comparison, NextStep, Notice
from okulo.care.records import charts_of
from okulo.clinical.checks import check_event
from okulo.clinical.verdicts import DISAGREEMENTS
from okulo.exchange.visit_table import visit_rows
from okulo.grading.known_cases import human_finals
from okulo.grading.models import Case
from okulo.ops import demo
from okulo.reporting import dhis2
from okulo.screening.models import Booking
from tests.server.world import content_of, signed_in


def test_the_history_fills_every_page_says_that_it_is_made_up_and_sets_nothing_going(db, settings, tmp_path, emails):
    settings.DATA_FOLDER = tmp_path
    store = settings.STORAGES["default"]
    settings.STORAGES = settings.STORAGES | {"default": store | {"OPTIONS": store["OPTIONS"] | {"location": tmp_path}}}
    demo.prepare()
    for _start in range(2):
        demo.add_history()
    campaign = Campaign.objects.get()
    people = list(campaign.people.select_related("campaign"))
    assert len(people) == 325
    assert all(each.unseal_json("identity")["name"].startswith("Synthetic ") for each in people)
    assert not campaign.people.filter(accepts_messages=True).exists()
    for leftovers in (Notice.objects, Job.objects, Result.objects, Case.objects.filter(unread=True)):
        assert not leftovers.exists()
    assert not human_finals(campaign).exists()
    assert [each.username for each in staff_of(campaign.id, Ability.grade)] == ["ophthalmologist"]

    kinds = {"urgent", "refer", "hospital_care", "retake", "recall", "invite", "none"}
    assert set(NextStep.objects.values_list("kind", flat=True)) == kinds
    assert Booking.objects.to_come().exists()
    assert set(Comparison.objects.values_list("verdict", flat=True)) >= set(DISAGREEMENTS)
    assert not Comparison.objects.filter(scored="model").exists()
    for chart in charts_of(people):
        record = chart.record()
        events = [each for each in record.timeline() if each in record.events]
        for number, event in enumerate(events):
            before = replace(record, events=events[:number])
            check_event(event, before, present_protocol(campaign), timezone.localdate())

    assert "made up" in signed_in(User.objects.get(username="hospital_staff")).get("/", follow=True).text
    demo.add_sample_case()
    assert Case.objects.filter(unread=True).count() == 1
    header, *rows = visit_rows(campaign)
    assert [row[header.index("made_up")] for row in rows] == [True] * (len(rows) - 1) + [False]

    administrator = User.objects.get(username="administrator")
    dhis2.save_ids(administrator, campaign, {"unit": "Programme01", "coverage_numerator": "Screened001"})
    file = signed_in(administrator).post(
        f"/campaigns/{campaign.id}/report/dhis2/", {"period": timezone.localdate().year}
    )
    assert "made-up-dhis2" in file["Content-Disposition"]
    assert ["made up" in each["comment"] for each in json.loads(content_of(file))["dataValues"]] == [True]
