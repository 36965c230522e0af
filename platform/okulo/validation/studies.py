"""Starting a study, giving it grades, and deleting it."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.analysis import grading_models
from okulo.analysis.thresholds import thresholds_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.calibrations import drop_proposals_from
from okulo.validation.grade_table import GradeTable
from okulo.validation.models import KEPT_FOR, Progress, Study, StudyFile, Task
from okulo.vault import store
from okulo_vision.visit import visit_threshold

DELETED_AT_ONCE = 500


@transaction.atomic
def start_study(administrator: User, campaign: Campaign, name: str, camera: str, minutes_to_read: float) -> Study:
    """Starts an empty study of the model in use."""
    require(administrator, Ability.administer, campaign.id)
    study = Study(campaign=campaign, name=name, camera=camera, minutes_to_read=minutes_to_read)
    _use_present_model(study)
    study.save()
    log.record(Action.STUDY_STARTED, administrator, campaign.id, study.id, study.models_used)
    return study


def _use_present_model(study: Study) -> None:
    study.grading_model = study.campaign.grading_model
    study.models_used = grading_models.models_with(study.grading_model)
    study.thresholds = grading_models.manifest_of(study.grading_model).thresholds


def is_of_model_in_use(study: Study) -> bool:
    return study.models_used == grading_models.models_with(study.campaign.grading_model)


def taught_its_model(study: Study) -> bool:
    """Tells whether the study's model was adapted on this very study, which would flatter it."""
    learnt_from = study.campaign.adaptations.filter(installed_as=study.grading_model).values_list("studies", flat=True)
    return any(str(study.id) in each for each in learnt_from)


def can_analyse_more(study: Study) -> bool:
    """Tells whether a study's models are still to be had. An upgrade can put other weights behind the same name."""
    return study.models_used == grading_models.models_with(study.grading_model)


def usual_threshold(study: Study) -> float:
    """Gives the threshold that the study's model has on a camera that has not been calibrated."""
    return thresholds_of(study.campaign).default if is_of_model_in_use(study) else visit_threshold(study.thresholds)


def count_files(study: Study) -> dict[str, int]:
    """Counts a study's files in all, and by how far they have come."""
    counts = dict(study.files.values_list("progress").annotate(Count("progress")))
    return dict.fromkeys(Progress.values, 0) | counts | {"all": sum(counts.values())}


def lock_study(study: Study) -> Study | None:
    """Takes the lock that every change to a study or its files takes first. Returns None if it has been deleted."""
    return Study.objects.select_for_update(no_key=True).without_contents().filter(id=study.id).first()


def lock_for_change(administrator: User, study: Study) -> Study:
    """Locks a study that someone is changing, starts its time to live again, and takes back what it proposed."""
    require(administrator, Ability.administer, study.campaign_id)
    locked = lock_study(study)
    if locked is None:
        raise RefusedError(Refusal.not_found)
    locked.changed_at = timezone.now()
    locked.sealed_names = None
    locked.save(update_fields=["changed_at", "sealed_names"])
    drop_proposals_from(locked.campaign, locked.id)
    return locked


@transaction.atomic
def describe_study(administrator: User, study: Study, name: str, camera: str, minutes_to_read: float) -> None:
    lock_for_change(administrator, study)
    Study.objects.filter(id=study.id).update(name=name, camera=camera, minutes_to_read=minutes_to_read)
    log.record(Action.STUDY_CHANGED, administrator, study.campaign_id, study.id, "details")


@transaction.atomic
def set_grades(administrator: User, study: Study, table: GradeTable | None) -> None:
    """Replaces a study's table of grades. With none, the grades come from the folders' names."""
    study = lock_for_change(administrator, study)
    study.seal_json("grades", table and table.as_json())
    study.save(update_fields=["sealed_grades"])
    detail = f"{len(table.rows)} grades" if table else "grades removed"
    log.record(Action.STUDY_CHANGED, administrator, study.campaign_id, study.id, detail)


def grades_of(study: Study) -> GradeTable | None:
    stored = study.unseal_json("grades")
    return GradeTable.from_json(stored) if stored else None


@transaction.atomic
def restart_with_model_in_use(administrator: User, study: Study) -> None:
    """Forgets a study's results, and expects its files again. Its grades stay."""
    study = lock_for_change(administrator, study)
    if not is_of_model_in_use(study):
        expect_again(study.files.all())
        _use_present_model(study)
        study.save(update_fields=["grading_model", "models_used", "thresholds"])
        log.record(Action.STUDY_CHANGED, administrator, study.campaign_id, study.id, study.models_used)


def expect_again(files: QuerySet[StudyFile]) -> None:
    """Drops all that came of some files, so that sending the folder again sends them. Call with the study locked."""
    _drop_contents(files)
    forgotten = {"summary": None, "sealed_features": None, "trunk": "", "error": "", "content_digest": ""}
    files.update(progress=Progress.EXPECTED, stored_as="", **forgotten)


def _drop_contents(files: QuerySet[StudyFile]) -> None:
    Task.objects.filter(file__in=files).delete()
    store.delete_after_commit(files.exclude(stored_as="").values_list("stored_as", flat=True))


@transaction.atomic
def remove_files(administrator: User, study: Study, ids: Collection[str]) -> None:
    """Deletes some of a study's files, with their names and results."""
    study = lock_for_change(administrator, study)
    _delete_files(study, list(ids))
    log.record(Action.STUDY_CHANGED, administrator, study.campaign_id, study.id, f"{len(ids)} files removed")


def _delete_files(study: Study, ids: list[str]) -> None:
    for start in range(0, len(ids), DELETED_AT_ONCE):
        files = study.files.filter(id__in=ids[start : start + DELETED_AT_ONCE])
        _drop_contents(files)
        files.only("id").delete()


@transaction.atomic
def delete_study(administrator: User, study: Study) -> None:
    """Deletes a study, with its photographs, names, grades and results."""
    _delete(administrator, lock_for_change(administrator, study))


def delete_expired() -> None:
    """Deletes each study that nobody has changed for a long time. Call only while the server's clock is trusted."""
    expired = Study.objects.filter(changed_at__lt=timezone.now() - KEPT_FOR).without_contents()
    for study in expired:
        with transaction.atomic():
            if lock_study(study) and expired.filter(id=study.id).exists():
                drop_proposals_from(study.campaign, study.id)
                _delete(log.SYSTEM, study)


def _delete(actor: object, study: Study) -> None:
    _delete_files(study, [str(each) for each in study.files.values_list("id", flat=True)])
    Study.objects.filter(id=study.id).delete()
    log.record(Action.STUDY_DELETED, actor, study.campaign_id, study.id)
