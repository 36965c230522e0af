"""A form that was open while a colleague saved undoes nothing, and loses nothing that was typed."""

import re
from datetime import timedelta

from django.utils import timezone

from okulo.campaigns.models import Facility
from okulo.care.models import NextStep
from tests.server.test_accounts import act_on


def as_shown(response, name="form"):
    """What a browser would send back from a page's form, untouched."""
    form = response.context[name]
    assert f'name="version" value="{form.version}"' in response.text
    values = {field.name: field.value() for field in form}
    return {"version": form.version} | {name: value for name, value in values.items() if value not in (None, False)}


def test_settings_keep_a_colleagues_reading_policy_and_what_was_typed(world):
    address = world.url("settings/")
    opened = as_shown(world.admin.get(address))
    colleagues = opened | {"reading_policy": "double", "assisted": "on", "target": 500}
    assert [world.admin.post(address, colleagues).status_code for _ in range(2)] == [302, 302]

    refused = world.admin.post(address, opened | {"contact": "Ring 0800", "target": 900})
    world.campaign.refresh_from_db()
    assert (refused.status_code, world.campaign.contact, world.campaign.target) == (409, "", 500)
    assert "Nothing was saved" in refused.text
    assert "A colleague changed this to: 500" in refused.text

    assert world.admin.post(address, as_shown(refused)).status_code == 302
    saved = world.campaign
    saved.refresh_from_db()
    assert (saved.reading_policy, saved.assisted, saved.contact, saved.target) == ("double", True, "Ring 0800", 900)


def test_a_stale_place_does_not_bring_back_a_retired_facility(world):
    address = world.url(f"places/facility/{world.facility.id}/")
    opened = as_shown(world.admin.get(address))
    Facility.objects.update(in_use=False)
    refused = world.admin.post(address, opened | {"phone": "0800"})
    assert refused.status_code == 409
    world.admin.post(address, as_shown(refused))
    assert Facility.objects.values_list("phone", "in_use").get() == ("0800", False)


def test_a_stale_identity_does_not_bring_back_an_old_phone_number(world):
    person = world.visit((), identity={"name": "Esi Example", "date_of_birth": "1961-03-25"}).person
    address = f"/people/{person.id}/identity/"
    opened = as_shown(world.admin.post(address))
    world.admin.post(address, opened | {"phone": "0241112222"})
    refused = world.admin.post(address, opened | {"name": "Esi Sample"})
    assert refused.status_code == 409
    world.admin.post(address, as_shown(refused))
    person.refresh_from_db()
    assert person.unseal_json("identity") == {
        "name": "Esi Sample",
        "phone": "0241112222",
        "date_of_birth": "1961-03-25",
    }


def test_a_stale_referral_page_neither_voids_nor_moves_a_colleagues_booking(world):
    world.grade(world.visit(), right=3, left=0)
    other = Facility.objects.create(campaign=world.campaign, name="Other clinic")
    address = f"/referrals/{NextStep.objects.get().pk}/"
    opened = world.admin.get(address)
    day = timezone.localdate() + timedelta(5)
    assert world.admin.post(address, as_shown(opened) | {"what": "booked", "appointment": day}).status_code == 302

    step = world.admin.post(
        address, as_shown(opened) | {"what": "booked", "appointment": day + timedelta(1), "note": "Rang"}
    )
    assignment = world.admin.post(f"{address}assign/", as_shown(opened, "assign_form") | {"facility": other.id})
    assert (step.status_code, assignment.status_code) == (409, 409)
    assert NextStep.objects.values_list("appointment_on", "facility").get() == (day, world.facility.id)
    assert (as_shown(step)["note"], as_shown(assignment, "assign_form")["facility"]) == ("Rang", str(other.id))


def test_a_stale_threshold_does_not_bring_back_the_last_model(world):
    address = world.url("model/change/")
    first = world.campaign.grading_model
    second = ({"mobilenet", "densenet"} - {first}).pop()
    [version] = set(re.findall(r'name="version" value="(.*?)"', world.admin.get(world.url("model/")).text))
    world.admin.post(address, {"version": version, "action": "activate", "grading_model": second})
    refused = world.admin.post(
        address, {"version": version, "action": "activate", "grading_model": first, "threshold": 0.2}
    )
    assert (refused.status_code, 'value="0.2"' in refused.text) == (409, True)
    assert world.admin.post(address, {"version": version, "action": "roll-back"}).status_code == 409
    world.campaign.refresh_from_db()
    assert (world.campaign.grading_model, world.campaign.refer_threshold) == (second, None)


def test_a_stale_team_page_does_not_void_the_link_that_a_colleague_just_gave_out(world, client):
    address = f"/campaigns/members/{world.reader.memberships.get().id}/"
    version = re.search(rf'(?s){address}.*?name="version" value="(.*?)"', world.admin.get(world.url("team/")).text)[1]
    link = re.search(r"/set-password/[\w/-]+", act_on(world, world.reader, "reset").text)[0]
    assert world.admin.post(address, {"version": version, "action": "reset"}).status_code == 409
    assert client.get(link).status_code == 200
