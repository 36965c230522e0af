"""Copying and editing a campaign's protocol."""

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.campaigns.protocol_changes import UnsafeProtocolError, history_of, save_protocol
from okulo.clinical import reasons
from okulo.clinical.protocols import DEFAULT_PRESET
from okulo.clinical.schemes import english, icdr
from okulo.clinical.steps import Kind, Rule
from okulo.common.errors import RefusedError
from tests.server.care import in_days, record, screened, step_of
from tests.server.test_stale_forms import as_shown
from tests.server.world import signed_in


def words_of(page):
    return " ".join(page.text.split())


def decision_of(person):
    step = step_of(person)
    return step.kind, step.reason, step.due_on, step.protocol_version


def test_an_edit_is_a_new_audited_version_for_later_readings_only(world):
    before = screened(world, 3)
    doctor = signed_in(world.reader)
    address = world.url("protocol/edit/")
    edited = as_shown(doctor.get(address)) | {"severe-kind": "urgent", "severe-days": 21}
    assert "A clinician must approve" in doctor.post(address, edited, follow=True).text

    after = screened(world, 3)
    record(world.administrator, before, "note")
    assert decision_of(before) == ("refer", "severe", in_days(90), 1)
    assert decision_of(after) == ("urgent", "severe", in_days(21), 2)
    event = Event.objects.get(action=Action.PROTOCOL_CHANGED)
    assert (event.actor, event.detail) == ("north-reader", "version 2, from ico-2017-low; severe = urgent in 21 days")
    [change] = history_of(world.campaign)[0].differences
    assert (change.reason, change.before, change.after) == (icdr.SEVERE, Rule(Kind.REFER, 90), Rule(Kind.URGENT, 21))


def test_the_english_preset_is_seen_first_and_then_refers_r3_within_two_weeks(world):
    address = world.url("protocol/edit/?preset=english")
    preview = world.admin.get(address)
    assert "Maculopathy (M1)" in preview.text
    assert world.campaign.protocol_versions.count() == 1
    assert "English R and M grades" in world.admin.post(address, as_shown(preview), follow=True).text
    assert decision_of(screened(world, 4)) == ("urgent", "r3", in_days(14), 2)
    assert world.admin.get(world.url("protocol/edit/?preset=other")).status_code == 404


@pytest.mark.parametrize(
    ("reason", "rule"),
    [
        (icdr.PROLIFERATIVE, Rule(Kind.RECALL, 30)),
        (reasons.UNGRADABLE, Rule(Kind.RECALL, 365)),
        (reasons.AWAITING_GRADE, Rule(Kind.RECALL, 21)),
        (icdr.NONE, Rule(Kind.RECALL, 0)),
        (icdr.NONE, Rule(Kind.RECALL, 1096)),
        (english.R3, Rule(Kind.URGENT, 14)),
        (icdr.PROLIFERATIVE, Rule(Kind.URGENT, 90)),
        (icdr.SEVERE, Rule(Kind.REFER, 365)),
    ],
)
def test_the_service_refuses_an_unsafe_rule(world, reason, rule):
    with pytest.raises(UnsafeProtocolError) as refusal:
        save_protocol(world.reader, world.campaign, DEFAULT_PRESET, {reason: rule})
    assert refusal.value.reasons == [reason]
    assert world.campaign.protocol_versions.count() == 1


def test_the_page_names_an_unsafe_rule_and_keeps_what_was_typed(world):
    address = world.url("protocol/edit/")
    refused = world.admin.post(address, as_shown(world.admin.get(address)) | {"severe-kind": "recall", "mild-days": 99})
    assert "Check these: Severe retinopathy." in refused.text
    assert as_shown(refused)["mild-days"] == "99"
    assert world.campaign.protocol_versions.count() == 1


def test_only_doctors_and_administrators_change_it_and_no_change_makes_no_version(world):
    for role in (Role.GRADER, Role.COORDINATOR):
        with pytest.raises(RefusedError, match="role"):
            save_protocol(world.member(role, role), world.campaign, "english")
    assert save_protocol(world.administrator, world.campaign, DEFAULT_PRESET) is None


def test_a_stale_form_undoes_no_colleagues_rule(world):
    address = world.url("protocol/edit/")
    opened = as_shown(world.admin.get(address))
    save_protocol(world.reader, world.campaign, DEFAULT_PRESET, {icdr.SEVERE: Rule(Kind.URGENT, 21)})
    refused = world.admin.post(address, opened | {"mild-days": 200})
    assert refused.status_code == 409
    world.admin.post(address, as_shown(refused))
    rules = history_of(world.campaign)[0].protocol.rules
    assert (rules[icdr.SEVERE], rules[icdr.MILD]) == (Rule(Kind.URGENT, 21), Rule(Kind.RECALL, 200))


def test_a_stale_form_does_not_bring_back_another_scheme(world):
    address = world.url("protocol/edit/")
    opened = as_shown(world.admin.get(address))
    save_protocol(world.reader, world.campaign, "english")
    assert world.admin.post(address, opened).status_code == 409
    assert world.campaign.protocol_versions.count() == 2


def test_the_history_shows_a_version_that_counts_in_months(world):
    stored = world.campaign.protocol_versions.get()
    in_months = stored.rules | {"moderate": {"kind": "refer", "days": 0, "months": 6}}
    for number, rules in ((2, in_months), (3, stored.rules)):
        world.campaign.protocol_versions.create(number=number, preset=stored.preset, scheme="icdr", rules=rules)
    world.configure(protocol_version=3)
    page = words_of(world.admin.get(world.url("protocol/")))
    assert page.count("6 months") == 2
    assert "Made by the upgrade" in page
