"""Puts right a photograph that was filed under the wrong person, visit, eye or field, or that shouldn't be there.

Readers and those who follow patients up may correct any visit, and a field worker their own.
"""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import model_result_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, abilities_of, may
from okulo.common.errors import Refusal, RefusedError
from okulo.filing import visits
from okulo.grading.models import Priority
from okulo.people.identity import lock_people, refuse_if_erased
from okulo.people.models import Person
from okulo.pictures.sides import set_sides
from okulo.pictures.stray_pictures import discard_picture
from okulo.screening.locks import lock_capture
from okulo.screening.models import Capture, DeletedCapture, Eye, RetinalField, Visit
from okulo.screening.signals import Change, announce_visit_change


@transaction.atomic
def move_visit(user: User, visit: Visit, person: Person) -> Visit:
    """Gives a whole visit, with its grades, to another person. Whoever was told its result hears of the change."""
    visit, person = lock_for_move(user, visit, person)
    return visits.give_visit(user, visit, person)


def move_picture(user: User, capture: Capture, person: Person) -> Visit:
    """Gives one picture to another person, as `move_pictures` does."""
    return move_pictures(user, capture.visit, [capture], person)


@transaction.atomic
def move_pictures(user: User, visit: Visit, captures: Sequence[Capture], person: Person) -> Visit:
    """Gives some of a visit's pictures to another person, in their visit of that day or a new one, which it returns."""
    source, person = lock_for_move(user, visit, person)
    pages = list({page: None for capture in captures for page in _pages_in(source, capture)})
    if not pages:
        raise RefusedError(Refusal.invalid, _("Choose the pictures to move."))
    return visits.give_pictures_to_person(user, pages, source, person)


@transaction.atomic
def move_picture_to_visit(user: User, capture: Capture, visit: Visit) -> None:
    """Puts a picture in another visit, which may be another person's. Both visits go back to a reader."""
    source, person = lock_for_move(user, capture.visit, visit.person)
    target = _present(user, visit, person)
    pages = _pages_in(source, capture)
    if source != target:
        _refuse_to_end_a_referral(user, source, pages)
        visits.give_pictures(user, pages, source, target)


@transaction.atomic
def relabel_picture(user: User, capture: Capture, *, eye: str | None = None, field: str | None = None) -> None:
    """Changes which eye or field a picture shows. Another eye sends the visit back to a reader."""
    if eye not in {None, *Eye.values} or field not in {None, "", *RetinalField.values}:
        raise RefusedError(Refusal.invalid)
    visit = _lock_picture(user, capture)
    before = visit.captures.get(id=capture.id).field
    if field not in {None, before}:
        visit.captures.filter(id=capture.id).update(field=field)
        announce_visit_change(visit, Change.DETAILS)
        detail = f"capture {capture.id} from {before or 'none'} to {field or 'none'}"
        log.record(Action.FIELD_CORRECTED, user, visit.campaign_id, visit.id, detail)
    if eye:
        set_sides(user, visit, {capture.id: eye})


@transaction.atomic
def remove_picture(user: User, capture: Capture) -> None:
    """Deletes a picture for good. Only an ophthalmologist may, once it has been read or if the model would refer it."""
    visit = _lock_picture(user, capture)
    capture = visit.captures.get(id=capture.id)
    result = model_result_of(capture)
    # The reader's word comes along with a picture that is moved here from the visit in which they saw it.
    was_read = visit.readings.exclude(reader=None).exists() or visit.case.reader_priority <= Priority.REFER
    is_evidence = was_read or (result is not None and result.would_refer)
    if is_evidence and not may(user, Ability.adjudicate, visit.campaign_id):
        message = _("This picture has been read, or may show disease. Only an ophthalmologist can remove it.")
        raise RefusedError(Refusal.forbidden, message)
    tombstone = DeletedCapture.objects.create(id=capture.id)
    discard_picture(capture)
    visits.note_pictures_gone(user, visit)
    log.record(Action.PICTURE_DELETED, user, visit.campaign_id, visit.id, f"capture {tombstone.id}")


def lock_for_move(user: User, visit: Visit, person: Person) -> tuple[Visit, Person]:
    """Locks a visit's person and the one that it may go to. Returns the visit and the second, as they now stand."""
    if person.campaign_id != visit.campaign_id:
        raise RefusedError(Refusal.not_found)
    owner, person = lock_people([visit.person_id, person.id])
    visit = _present(user, visit, owner)
    refuse_if_erased(person)
    return visit, person


def _present(user: User, visit: Visit, owner: Person) -> Visit:
    present = owner.visits.filter(id=visit.id, erased=False).select_related("case").first()
    if present is None:
        raise RefusedError(Refusal.stale)
    _require_right_to_correct(user, present)
    return present


def _lock_picture(user: User, capture: Capture) -> Visit:
    visit = lock_capture(capture)
    if visit is None or visit.erased:
        raise RefusedError(Refusal.stale)
    _require_right_to_correct(user, visit)
    return visit


def _require_right_to_correct(user: User, visit: Visit) -> None:
    abilities = abilities_of(user, visit.campaign_id)
    is_their_own = Ability.capture in abilities and visit.worker_id == user.id
    if not is_their_own and abilities.isdisjoint({Ability.grade, Ability.follow_up}):
        raise RefusedError(Refusal.forbidden)


def _pages_in(visit: Visit, capture: Capture) -> list[Capture]:
    """Gives a picture with the other pages of its file, which are all one person's."""
    present = visit.captures.filter(id=capture.id).first()
    if present is None:
        raise RefusedError(Refusal.stale)
    return [present.file_holder, *present.file_holder.further_pages.all()]


def _refuse_to_end_a_referral(user: User, visit: Visit, leaving: list[Capture]) -> None:
    is_emptied = len(leaving) == visit.captures.count()
    if is_emptied and visits.was_referred(visit) and not may(user, Ability.adjudicate, visit.campaign_id):
        message = _("A reader has referred this visit. Move the whole visit, or ask an ophthalmologist.")
        raise RefusedError(Refusal.forbidden, message)
