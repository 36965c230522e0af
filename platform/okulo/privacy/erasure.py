"""Erasing who a person is and what their eyes look like. Their grades stay, under a code that leads to nobody."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from okulo.accounts.models import User
from okulo.analysis.models import Job, LesionMap, Result, TrialResult
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.models import Fact, HospitalEye
from okulo.clinical.record import Happening
from okulo.emr import reports
from okulo.grading import workflow
from okulo.grading.models import KnownCase, Reading
from okulo.people import withdrawals
from okulo.people.identity import columns_of, lock_person
from okulo.people.models import HeldRow, Merge, Person, SearchTerm
from okulo.people.signals import announce_change
from okulo.privacy.merging import pairs_of, people_in
from okulo.screening.models import Capture
from okulo.validation.models import CaptureFeatures
from okulo.validation.removal import remove_from_studies
from okulo.vault import store


@transaction.atomic
def withdraw_consent(administrator: User, person: Person) -> None:
    """Erases a person who asks for it. Anyone who may be the same person stays flagged, to be erased or told apart."""
    require(administrator, Ability.administer, person.campaign_id)
    person = lock_person(person.id)
    withdrawals.remember(person)
    remove_from_studies(administrator, person)
    for pair in pairs_of(person):
        if all(each == person or each.erased_at for each in people_in(pair)):
            pair.delete()
    _erase(administrator, person, "consent withdrawn")


def erase(user: User | None, person: Person, why: str) -> None:
    """Erases a person who has not withdrawn, and so may be invited again. Call with the person locked."""
    person.withdrawals.all().delete()
    pairs_of(person).delete()
    _erase(user, person, why)


@transaction.atomic
def erase_again(person_id: UUID, *, withdrew: bool) -> bool:
    """Erases someone whom an older backup has brought back. Returns whether it had."""
    if not Person.objects.filter(id=person_id, erased_at=None, merged_into=None).exists():
        return False
    person = lock_person(person_id)
    if withdrew:
        withdrawals.remember(person)
    pairs_of(person).delete()
    _erase(None, person, "erased again after a restore")
    return True


def _erase(user: User | None, person: Person, why: str) -> None:
    visits = list(person.visits.select_for_update(no_key=True).order_by("id"))
    now = timezone.now()
    # First, while the visits still count, so that what they led to is ended and any hospital is told.
    last_moment = max([now, *(visit.captured_at for visit in visits), *person.facts.values_list("at", flat=True)])
    Fact.objects.create(person=person, what=Happening.WITHDRAWN, at=last_moment, by=user)
    announce_change([person.id])

    captures = Capture.objects.filter(visit__in=visits)
    # A worker that died may have written an image without recording it.
    store.delete_after_commit([name for capture in captures for name in {*capture.stored_names, capture.image_name}])
    for derived in (Job, LesionMap, TrialResult, CaptureFeatures):
        derived.objects.filter(capture__in=captures).delete()
    Result.objects.filter(capture__in=captures).update(sealed_heat_map=None)
    captures.update(
        sent_acuities=None,
        upload="",
        image="",
        image_digest="",
        content_digest="",
        upload_damage="",
        image_damage="",
        covered=False,
    )
    KnownCase.objects.filter(final__visit__in=visits).delete()
    Reading.objects.filter(visit__in=visits).update(sealed_remarks=None)
    person.facts.update(sealed_note=None, sealed_retraction=None, acuities={})
    HospitalEye.objects.filter(fact__person=person).update(acuity="")
    person.notices.update(sealed_letter=None)
    person.visits.update(erased=True, context={}, content_digest="")
    workflow.close_erased(visits)
    registrations = Person.objects.filter(Q(id=person.id) | Q(merged_into=person))
    reports.forget(list(registrations))
    registrations.update(sealed_identity=None, erased_at=now, **columns_of(person.campaign_id, {}))
    HeldRow.objects.filter(person__in=registrations).delete()
    for registration in registrations:
        registration.tray_entries.all().delete()
    SearchTerm.objects.filter(person__in=registrations).delete()
    Merge.objects.filter(kept__in=registrations).delete()
    log.record(Action.PERSON_ERASED, user or log.SYSTEM, person.campaign_id, person.id, why)
