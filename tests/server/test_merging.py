"""Joining two records gives one next step, and can be undone."""

import pytest

from okulo.campaigns.models import Facility, Site
from okulo.care import reminders, sending
from okulo.care.models import NextStep, Notice, Topic
from okulo.common.errors import RefusedError
from okulo.people.corrections import correct_identity
from okulo.people.models import Merge
from okulo.privacy import erasure, merging
from tests.server.care import in_days, record, screened, state_of, step_of
from tests.server.world import days_ago

FIRST = {"name": "Esi Test", "phone": "+233205550101"}
SECOND = {"name": "Essie Test", "phone": "+233205550102", "reference": "T-2"}


def merge(world, first, second, **form):
    pair = merging.propose(world.administrator, first, second)
    assert "Which details are right" in world.admin.get(f"/people/duplicates/{pair.id}/").text
    world.admin.post(f"/people/duplicates/{pair.id}/", {"action": "merge"} | form)
    for person in (first, second):
        person.refresh_from_db()


def test_two_referrals_become_one_and_the_hospital_that_loses_it_is_told(world):
    other = Facility.objects.create(campaign=world.campaign, name="District")
    sites = [Site.objects.create(campaign=world.campaign, facility=each).id for each in (world.facility, other)]
    first = screened(world, 2, identity=FIRST, site=sites[0], captured_at=days_ago(9))
    second = screened(world, 4, identity=SECOND, site=sites[1])
    record(world.administrator, first, "sent")
    record(world.administrator, second, "booked", day=in_days(3))
    merge(world, first, second, phone="later")

    step = NextStep.objects.get()
    assert (step.person, step.kind, step.facility, step.appointment_on) == (first, "urgent", other, in_days(3))
    assert first.unseal_json("identity") == SECOND | {"name": "Esi Test", "other_phones": [FIRST["phone"]]}
    assert Notice.objects.get(topic="withdrawal").facility == world.facility


@pytest.mark.parametrize("sooner_is_first", [True, False])
def test_the_sooner_appointment_is_kept_and_undoing_tells_the_other_person_of_their_own(world, sooner_is_first):
    stages = (4, 2) if sooner_is_first else (2, 4)
    first = screened(world, stages[0], identity=FIRST)
    second = screened(world, stages[1], identity=SECOND)
    urgent, routine = (first, second) if sooner_is_first else (second, first)
    record(world.administrator, urgent, "booked", day=in_days(3))
    record(world.administrator, routine, "booked", day=in_days(120))
    merge(world, first, second)
    assert NextStep.objects.values_list("kind", "appointment_on").get() == ("urgent", in_days(3))

    Notice.objects.all().delete()
    merging.undo_merge(world.administrator, Merge.objects.get())
    assert [step_of(each).appointment_on for each in (urgent, routine)] == [in_days(3), in_days(120)]
    untold = Notice.objects.undelivered().filter(person=routine, facility=None)
    assert {each.topic for each in untold} == {Topic.APPOINTMENT, Topic.RESULT_CHANGED}


@pytest.mark.parametrize("stages", [(4, 2), (2, 4)])
def test_a_discharge_in_one_record_ends_no_graver_referral_in_the_other(world, stages):
    people = {stage: screened(world, stage, identity=each) for stage, each in zip(stages, (FIRST, SECOND), strict=True)}
    record(world.administrator, people[4], "booked", day=in_days(3))
    record(world.administrator, people[2], "seen")
    merge(world, *people.values())
    assert NextStep.objects.values_list("kind", "appointment_on").get() == ("urgent", in_days(3))
    assert not Notice.objects.filter(topic__in=[Topic.WITHDRAWAL, Topic.CANCELLED]).exists()


def test_a_merge_leaves_no_notice_that_withdraws_the_joint_referral(world):
    first, second = screened(world, 4, identity=FIRST), screened(world, 2, identity=SECOND)
    for person in (first, second):
        record(world.administrator, person, "sent")
    world.grade(second.visits.get(), reason="Wrong case", right=0, left=0)
    withdrawals = Notice.objects.undelivered().filter(topic=Topic.WITHDRAWAL)
    assert withdrawals.exists()
    merge(world, first, second)
    assert not withdrawals.exists()


def test_two_recalls_become_one_and_nobody_is_sent_old_news(world, texts):
    first = screened(world, 0, identity=FIRST, captured_at=days_ago(360))
    second = screened(world, 0, identity=SECOND, captured_at=days_ago(350))
    sending.send_due()
    texts.clear()
    merge(world, first, second)
    reminders.queue_recall_reminders()
    sending.send_due()
    assert (NextStep.objects.get().due_on, ["is due" in each["text"] for each in texts]) == (in_days(15), [True])


def test_undoing_gives_each_their_own_details_visits_and_step_back(world):
    first, second = screened(world, 0, identity=FIRST), screened(world, 4, identity=SECOND)
    merge(world, first, second, name="later")
    booking = record(world.administrator, first, "booked", day=in_days(3))
    newer = world.visit(person=second.id)
    correct_identity(world.administrator, first, first.unseal_json("identity") | {"phone": "+233205550199"})

    url = f"/people/{second.id}/undo-merge/"
    assert all(str(each.id) in world.admin.get(url).text for each in (booking, newer))
    world.admin.post(url, {"theirs": [booking.id, newer.id]})
    for person in (first, second):
        person.refresh_from_db()
    assert [state_of(first), state_of(second)] == [("recall", "created"), ("urgent", "booked")]
    assert (first.visits.count(), second.visits.count(), step_of(second).appointment_on) == (1, 2, in_days(3))
    assert first.unseal_json("identity") == FIRST | {"phone": "+233205550199"}
    assert (second.merged_into, second.unseal_json("identity")) == (None, SECOND)


def test_erasure_leaves_no_merge_to_bring_a_name_back(world):
    first, second = screened(world, 0, identity=FIRST), screened(world, 0, identity=SECOND)
    merge(world, first, second)
    made = Merge.objects.get()
    erasure.withdraw_consent(world.administrator, first)
    assert not Merge.objects.exists()
    with pytest.raises(RefusedError):
        merging.undo_merge(world.administrator, made)
