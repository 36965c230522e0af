"""Each camera's calibration: Okulo proposes one, an ophthalmologist decides, and drift or new weights withdraw it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.grading_models import models_with
from okulo.analysis.models import IN_FORCE, Calibration
from okulo.analysis.models import CalibrationStatus as Status
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Camera, Campaign
from okulo.clinical import calibration as rules
from okulo.clinical.calibration import GradedPerson, Performance, TooFewError
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.calibration_sample import comparable_grades, graded_since, sample_of, seen_since

OPEN = (Status.PROPOSED, *IN_FORCE)
# Another is proposed once this many referable people have been found for each that the last one rested on.
FRESH_SHARE = 0.5


def review_all() -> None:
    """Withdraws the calibrations that no longer hold, and proposes one wherever there is enough new evidence."""
    for camera in Camera.objects.select_related("campaign"):
        for calibration in camera.calibrations.filter(status__in=OPEN):
            _review(calibration)
        if camera.in_use and _has_fresh_evidence(camera):
            with suppress(TooFewError):
                _store_proposal(camera, rules.calibrate(sample_of(camera).people), None)


def _review(calibration: Calibration) -> None:
    ending = None
    if _is_outdated(calibration):
        ending = Status.OUTDATED
    elif calibration.status == Status.PROPOSED and not _still_holds(calibration):
        ending = Status.REPLACED
    elif calibration.status == Status.ACCEPTED:
        graded = graded_since(calibration.camera, calibration.accepted_at)
        seen = seen_since(calibration.camera, calibration.accepted_at, rules.RECENT_VISITS)
        calibration.drift = rules.find_drift(Performance(**calibration.figures), graded, seen) or ""
        ending = Status.DRIFTED if calibration.drift else None
    if ending:
        with transaction.atomic():
            if not _lock_if_unchanged(calibration):
                return
            if ending == Status.DRIFTED:
                # It rests on the camera as it was.
                _replace_proposal(calibration.camera, None)
            _change(calibration, ending, None)


def _replace_proposal(camera: Camera, doctor: User | None) -> None:
    for proposal in camera.calibrations.proposed():
        _change(proposal, Status.REPLACED, doctor)


def _is_outdated(calibration: Calibration) -> bool:
    return calibration.models_used != models_with(calibration.campaign.grading_model)


def _still_holds(proposal: Calibration) -> bool:
    """Says whether a proposal catches enough of the people who count today, after later grades and amendments."""
    now = rules.performance_at(sample_of(proposal.camera).people, proposal.threshold)
    if proposal.study_id:
        # It rests on other people, so the campaign's own need only not contradict it.
        return now.upper_bound >= rules.TO_CATCH
    return _catches_enough(now)


def _catches_enough(found: Performance) -> bool:
    return (found.sensitivity or 0) >= rules.TO_CATCH


def _has_fresh_evidence(camera: Camera) -> bool:
    present = camera.calibrations.filter(models_used=models_with(camera.campaign.grading_model))
    last = present.first()
    if last is None or last.status in {Status.REPLACED, Status.OUTDATED, Status.DRIFTED}:
        return True
    found = comparable_grades(camera.campaign).filter(visit__camera=camera, referable=True)
    wanted = max(rules.LEAST_REFERABLE, FRESH_SHARE * last.figures["referable"])
    return bool(found.filter(decided_at__gt=last.changed_at).count() >= wanted)


def propose(doctor: User, camera: Camera) -> None:
    """Makes a proposal now, without waiting for more grades, as after one was declined or withdrawn by mistake."""
    require(doctor, Ability.adjudicate, camera.campaign_id)
    _propose_or_refuse(doctor, camera, sample_of(camera).people)


def propose_from_study(user: User, camera: Camera, people: Sequence[GradedPerson], study_id: UUID, name: str) -> None:
    """Makes a proposal from people whom the present weights scored in a study. An ophthalmologist still decides."""
    require(user, Ability.oversee_model, camera.campaign_id)
    with transaction.atomic():
        _propose_or_refuse(user, camera, people, study_id=study_id, study_name=name)
        if not _still_holds(camera.calibrations.proposed().get()):
            raise RefusedError(Refusal.conflict, _("That threshold would miss too many of this campaign's own cases."))


def drop_proposals_from(campaign: Campaign, study_id: UUID) -> None:
    """Takes back the proposals that rest on a study, since it has changed. Call in a transaction."""
    for proposal in campaign.calibrations.proposed().filter(study_id=study_id):
        if _lock_if_unchanged(proposal):
            _change(proposal, Status.REPLACED, None)


def _propose_or_refuse(user: User, camera: Camera, people: Sequence[GradedPerson], **source: object) -> None:
    try:
        found = rules.calibrate(people)
    except TooFewError as error:
        raise RefusedError(Refusal.conflict, _("Too few people have been graded to calibrate this camera.")) from error
    if source:
        # A study is often richer in disease than screening, so fewer people held back would be no sign of drift.
        found = replace(found, held=None if found.specificity is None else 1 - found.specificity)
    if not _store_proposal(camera, found, user, **source):
        raise RefusedError(Refusal.conflict, _("No threshold catches enough disease on this camera."))


def _store_proposal(camera: Camera, found: Performance, doctor: User | None, **source: object) -> bool:
    if not _catches_enough(found):
        return False
    with transaction.atomic():
        _lock(camera.campaign)
        _replace_proposal(camera, doctor)
        proposal = camera.calibrations.create(
            campaign=camera.campaign,
            models_used=models_with(camera.campaign.grading_model),
            threshold=found.threshold,
            figures=asdict(found),
            proposed_at=timezone.now(),
            changed_at=timezone.now(),
            changed_by=doctor,
            **source,
        )
        _audit(Action.CALIBRATION_PROPOSED, proposal)
    return True


@transaction.atomic
def accept(doctor: User, proposal: Calibration) -> None:
    """Puts a proposal to use, in place of any calibration that its camera had."""
    _require_open(doctor, proposal, (Status.PROPOSED,))
    if _is_outdated(proposal) or not _still_holds(proposal):
        raise RefusedError(Refusal.stale, _("The model or the grades have changed, so this proposal no longer holds."))
    for earlier in proposal.camera.calibrations.in_force():
        _change(earlier, Status.REPLACED, doctor)
    proposal.accepted_at = timezone.now()
    proposal.accepted_by = doctor
    _change(proposal, Status.ACCEPTED, doctor)


@transaction.atomic
def decline(doctor: User, proposal: Calibration) -> None:
    _require_open(doctor, proposal, (Status.PROPOSED,))
    _change(proposal, Status.DECLINED, doctor)


@transaction.atomic
def withdraw(doctor: User, calibration: Calibration) -> None:
    """Returns a camera to the default threshold."""
    _require_open(doctor, calibration, IN_FORCE)
    _change(calibration, Status.WITHDRAWN, doctor)


DECISIONS = {"accept": accept, "decline": decline, "withdraw": withdraw}


def _require_open(doctor: User, calibration: Calibration, statuses: tuple[Status, ...]) -> None:
    require(doctor, Ability.adjudicate, calibration.campaign_id)
    if calibration.status not in statuses or not _lock_if_unchanged(calibration):
        raise RefusedError(Refusal.stale, _("This calibration has changed since you opened it. Nothing was changed."))


def _lock(campaign: Campaign) -> Campaign:
    return Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)


def _lock_if_unchanged(calibration: Calibration) -> bool:
    calibration.campaign = _lock(calibration.campaign)
    return Calibration.objects.filter(id=calibration.id, status=calibration.status).exists()


def _change(calibration: Calibration, status: Status, doctor: User | None) -> None:
    """Records a new status. If that moves the camera's threshold, people are told and its visits are judged again."""
    moves_threshold = status == Status.ACCEPTED or (calibration.status in IN_FORCE and status != Status.REPLACED)
    calibration.status = status
    calibration.changed_at = timezone.now()
    calibration.changed_by = doctor
    calibration.is_news = moves_threshold
    calibration.dismissed_by = []
    calibration.applied = not moves_threshold
    calibration.save()
    _audit(Action.CALIBRATION_ACCEPTED if status == Status.ACCEPTED else Action.CALIBRATION_ENDED, calibration)


def _audit(action: Action, calibration: Calibration) -> None:
    bound = calibration.figures["lower_bound"]
    detail = f"{calibration.status}: {calibration}, sensitivity at least {bound:.1%}, for {calibration.models_used}"
    log.record(action, calibration.changed_by or log.SYSTEM, calibration.campaign_id, calibration.camera_id, detail)


def news_for(user: User) -> list[Calibration]:
    """Lists the proposals and changes of threshold that a user didn't make and hasn't dismissed, one a camera."""
    news = Calibration.objects.visible_to(user).filter(is_news=True).select_related("camera", "campaign")
    latest = {(each.camera_id, each.status == Status.PROPOSED): each for each in news.order_by("changed_at")}
    return [each for each in latest.values() if user.id not in {each.changed_by_id, *each.dismissed_by}]


@transaction.atomic
def dismiss(user: User, calibration: Calibration, status: str) -> None:
    """Stops telling a user of a calibration's status, unless it has changed since they were shown it."""
    require(user, Ability.oversee_model, calibration.campaign_id)
    _lock(calibration.campaign)
    calibration.refresh_from_db()
    if calibration.status == status and user.id not in calibration.dismissed_by:
        calibration.dismissed_by.append(user.id)
        calibration.save(update_fields=["dismissed_by"])
