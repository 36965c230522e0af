"""The six roles: how each is given, and what each is offered."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from okulo.accounts.models import User
from okulo.audit.models import Action, Event
from okulo.campaigns import members
from okulo.campaigns.access import facilities_for
from okulo.campaigns.configuration import save_settings
from okulo.campaigns.models import Facility, Role
from okulo.care import facts, planning
from okulo.care.models import NextStep
from okulo.common.errors import RefusedError
from tests.server.care import record, step_of
from tests.server.test_accounts import act_on
from tests.server.test_stale_forms import as_shown
from tests.server.world import signed_in


def add(world, username, role, **more):
    return world.admin.post(world.url("team/"), {"username": username, "role": role, **more})


def links_in(page, navigation):
    [row] = re.findall(rf'<nav[^>]*aria-label="{navigation}">(.*?)</nav>', page.text, re.DOTALL)
    return re.findall(r">\s*([^<>]+?)\s*</a>", row)


@pytest.mark.parametrize(
    ("roles", "home", "sections", "tabs"),
    [
        ([Role.GRADER], "/queue/", ["Queue"], None),
        ([Role.HOSPITAL_STAFF], "/referrals/", ["Referrals", "Find a patient"], None),
        (
            [Role.COORDINATOR],
            "/calls/",
            ["Calls", "Screening days", "Referrals", "Failsafe", "People", "Campaigns"],
            ["Overview", "Report", "Planner", "Import"],
        ),
        (
            [Role.OPHTHALMOLOGIST],
            "/queue/",
            ["Queue", "Calls", "Screening days", "Referrals", "Failsafe", "People", "Campaigns"],
            ["Protocol", "Hospital findings", "Calibration"],
        ),
        (
            [Role.FIELD_WORKER, Role.GRADER, Role.HOSPITAL_STAFF],
            "/queue/",
            ["Queue", "Screening days", "Referrals", "Find a patient", "Phone app"],
            None,
        ),
    ],
)
def test_each_role_starts_at_its_own_work_and_is_offered_only_that(world, roles, home, sections, tabs):
    for role in roles:
        add(world, "ama", role, facility=world.facility.id)
    client = signed_in(User.objects.get(username="ama"))
    assert client.get("/")["Location"] == home
    assert links_in(client.get(home), "Sections") == sections
    listing = client.get("/campaigns/")
    if tabs is None:
        assert listing.status_code == 403
    else:
        first_tab = re.search(rf'href="({world.url()}[^"]*)"', listing.text)[1]
        assert links_in(client.get(first_tab), "Campaign") == tabs


def test_tabs_follow_the_roles_in_that_campaign(world, elsewhere):
    elsewhere.admit(world.administrator, Role.COORDINATOR)
    assert links_in(world.admin.get(elsewhere.url()), "Campaign") == ["Overview", "Report", "Planner", "Import"]
    assert "camera files" not in world.admin.get(elsewhere.url("import/")).text
    assert "camera files" in world.admin.get(world.url("import/")).text


def test_a_coordinator_imports_a_roster(world):
    client = signed_in(world.member("coordinator", Role.COORDINATOR))
    upload = client.post(world.url("import/"), {"file": SimpleUploadedFile("roster.csv", b"name\nEsi Example\n")})
    client.post(upload["Location"])
    assert world.campaign.people.get().next_step.kind == "invite"


def test_hospital_staff_need_a_facility_of_the_campaign_and_can_be_moved(world, elsewhere):
    retired = Facility.objects.create(campaign=world.campaign, name="Closed", in_use=False)
    assert "Choose the facility" in add(world, "nurse", Role.HOSPITAL_STAFF).text
    for facility in (elsewhere.facility, retired):
        with pytest.raises(RefusedError, match="Choose the facility"):
            members.add_member(world.administrator, world.campaign, "nurse", Role.HOSPITAL_STAFF, facility)
    assert not User.objects.filter(username="nurse").exists()

    other = Facility.objects.create(campaign=world.campaign, name="Other clinic")
    for facility in (world.facility, other):
        add(world, "nurse", Role.HOSPITAL_STAFF, facility=facility.id)
        assert list(facilities_for(User.objects.get(username="nurse"))) == [facility]


def test_an_invitation_carries_its_facility(world, elsewhere):
    assert "/invitations/" not in add(world, "south-reader", Role.HOSPITAL_STAFF).text
    page = add(world, "south-reader", Role.HOSPITAL_STAFF, facility=world.facility.id)
    signed_in(elsewhere.reader).post(re.search(r"/invitations/[\w/-]+", page.text)[0])
    assert list(facilities_for(elsewhere.reader)) == [world.facility]


def test_a_former_member_who_now_works_elsewhere_needs_an_invitation(world, elsewhere):
    act_on(world, world.reader, "remove")
    elsewhere.admit(world.reader, Role.GRADER)
    assert "Nobody was added" in add(world, "north-reader", Role.OPHTHALMOLOGIST).text
    with pytest.raises(RefusedError):
        members.add_member(world.administrator, world.campaign, "north-reader", Role.OPHTHALMOLOGIST)
    assert not world.campaign.memberships.filter(user=world.reader).exists()


@pytest.mark.parametrize("role", [Role.OPHTHALMOLOGIST, Role.GRADER])
def test_an_administrator_appoints_herself_to_grade_only_where_no_other_could(world, role):
    colleague = world.member("second-admin", Role.ADMINISTRATOR)
    assert add(world, "North-Admin", role).status_code == 403
    assert world.admin.get("/queue/").status_code == 403

    act_on(world, colleague, "disable")
    add(world, "never-signed-in", Role.ADMINISTRATOR)
    add(world, "North-Admin", role)
    assert world.admin.get("/queue/").status_code == 200
    event = Event.objects.filter(action=Action.MEMBER_ADDED).latest("number")
    assert (event.actor, event.detail) == ("north-admin", f"{role}, self-appointed as the only administrator")


def test_the_owner_of_next_steps_must_be_able_to_work_on_them(world):
    world.campaign.coordinator = world.member("grader", Role.GRADER)
    with pytest.raises(RefusedError, match="must be a coordinator"):
        save_settings(world.administrator, world.campaign, ["coordinator"])

    coordinator = world.member("coordinator", Role.COORDINATOR)
    world.configure(coordinator=coordinator)
    assert "Choose another owner" not in world.admin.get(world.url("team/")).text
    act_on(world, coordinator, "remove")
    assert "Choose another owner" in world.admin.get(world.url("team/")).text


def test_a_new_owner_takes_the_steps_that_were_not_assigned_by_name(world, elsewhere):
    usual, assigned, retracted, departed = (world.visit(()).person for _ in range(4))
    foreign = elsewhere.visit(()).person
    record(world.administrator, assigned, "assigned", owner=world.administrator)
    slip = record(world.administrator, retracted, "assigned", owner=world.reader)
    facts.retract_fact(world.administrator, slip, "A slip")
    record(world.administrator, departed, "moved")
    coordinator = world.member("coordinator", Role.COORDINATOR)

    address = world.url("settings/")
    world.admin.post(address, as_shown(world.admin.get(address)) | {"coordinator": coordinator.id})
    people = (usual, assigned, retracted, departed, foreign)
    expected = [coordinator, world.administrator, coordinator, None, elsewhere.administrator]
    assert [step_of(person).owner for person in people] == expected
    planning.refresh(list(NextStep.objects.values_list("person", flat=True)))
    assert [step_of(person).owner for person in people] == expected
