"""Who joins a campaign, and what ends when they are reset or removed."""

import re

import pytest
from django.test import Client

from okulo.accounts.users import set_password
from okulo.campaigns import members
from okulo.campaigns.models import Role
from tests.server.test_accounts import act_on, enrol, enrolment_code, redeem
from tests.server.world import PASSWORD, signed_in


def add(world, username, role=Role.OPHTHALMOLOGIST):
    return world.admin.post(world.url("team/"), {"username": username, "role": role})


@pytest.mark.parametrize("has_left", [False, True])
def test_a_namesake_from_another_campaign_gets_nothing_without_the_link(world, elsewhere, has_left):
    stranger = elsewhere.member("amina", Role.OPHTHALMOLOGIST)
    if has_left:
        act_on(elsewhere, stranger, "remove")
    visit = world.visit(())
    page = add(world, "Amina").text
    link = re.search(r"/invitations/[\w/-]+", page)[0]
    amina = signed_in(stranger)
    assert "Nobody was added" in page
    assert amina.get(f"/cases/{visit.id}/").status_code == 404
    assert signed_in(elsewhere.reader).post(link).status_code == 404

    assert "Join this campaign" in amina.get(link).text
    amina.post(link)
    assert amina.get(f"/cases/{visit.id}/").status_code == 200
    members.remove_member(world.administrator, stranger.memberships.get(campaign=world.campaign))
    assert amina.post(link).status_code == 404


def test_an_invitation_expires(world, elsewhere, later):
    link = re.search(r"/invitations/[\w/-]+", add(world, "south-reader").text)[0]
    later(days=4)
    assert signed_in(elsewhere.reader).post(link).status_code == 404


def test_a_reset_ends_tokens_and_enrolment_codes_and_lifts_a_lock_out(world):
    code = enrolment_code(world)
    assert [enrol("North-Worker", "wrong").status_code for _ in range(11)][-1] == 429
    act_on(world, world.worker, "reset")
    assert (world.api.get("/api/v1/device/").status_code, redeem(code).status_code) == (401, 401)
    assert enrol("north-worker", "wrong").status_code == 401
    set_password(world.worker, PASSWORD)
    assert enrol("north-worker").status_code == 201


@pytest.mark.parametrize("before_the_upgrade", [False, True])
def test_tokens_stay_dead_when_a_removed_worker_is_added_again(world, before_the_upgrade):
    act_on(world, world.worker, "remove")
    if before_the_upgrade:
        world.worker.devices.update(revoked_at=None)
    add(world, "north-worker", Role.FIELD_WORKER)
    assert world.api.get("/api/v1/device/").status_code == 401
    token = redeem(enrolment_code(world)).json()["token"]
    assert Client().get("/api/v1/device/", headers={"Authorization": f"Bearer {token}"}).status_code == 200
