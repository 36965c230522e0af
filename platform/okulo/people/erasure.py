"""Erasing who a person is and what their eyes look like. Their grades stay, under a code that leads to nobody."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.grading.models import KnownCase, Reading
from okulo.people import withdrawals
from okulo.people.merging import pairs_of, people_in
from okulo.referrals import follow_ups
from okulo.referrals.models import FollowUp, Step
from okulo.referrals.states import Outcome
from okulo.screening.identity import lock_participant, match_keys
from okulo.screening.models import Capture, Job, LesionMap, Participant, Result, TrialResult
from okulo.vault import store


@transaction.atomic
def withdraw_consent(administrator: User, participant: Participant) -> None:
    """Erases a person who asks for it. Anyone who may be the same person stays flagged, to be erased or told apart."""
    require(administrator, Ability.administer, participant.campaign_id)
    participant = lock_participant(participant.id)
    withdrawals.remember(participant)
    for pair in pairs_of(participant):
        if all(each == participant or each.erased_at for each in people_in(pair)):
            pair.delete()
    _erase(administrator, participant, "consent withdrawn")


def erase(user: User | None, participant: Participant, why: str) -> None:
    """Erases a person who has not withdrawn, and so may be invited again. Call with the person locked."""
    participant.withdrawals.all().delete()
    pairs_of(participant).delete()
    _erase(user, participant, why)


def _erase(user: User | None, participant: Participant, why: str) -> None:
    visits = list(participant.visits.select_for_update(no_key=True).order_by("id"))
    captures = Capture.objects.filter(visit__in=visits)
    # A worker that died may have written an image without recording it.
    store.doom([name for capture in captures for name in {*capture.stored_names, capture.image_name}])
    for derived in (Job, LesionMap, TrialResult):
        derived.objects.filter(capture__in=captures).delete()
    Result.objects.filter(capture__in=captures).update(sealed_heat_map=None)
    captures.update(
        upload="", image="", image_digest="", content_digest="", upload_damage="", image_damage="", covered=False
    )
    KnownCase.objects.filter(final__visit__in=visits).delete()
    Reading.objects.filter(visit__in=visits).update(sealed_remarks=None)
    Step.objects.filter(follow_up__visit__in=visits).update(sealed_note=None)
    participant.visits.update(erased=True, unread=False, context={}, content_digest="")

    registrations = Participant.objects.filter(Q(id=participant.id) | Q(merged_into=participant))
    registrations.update(sealed_identity=None, erased_at=timezone.now(), **match_keys(participant.campaign_id, {}))
    for follow_up in FollowUp.objects.filter(visit__in=visits, outcome=""):
        follow_ups.close(user, follow_up, Outcome.ERASED)
    log.record(Action.PARTICIPANT_ERASED, user or log.SYSTEM, participant.campaign_id, participant.id, why)
