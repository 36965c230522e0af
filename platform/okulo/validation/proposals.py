"""Proposing a camera's calibration from a study."""

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.models import Camera
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.calibrations import propose_from_study
from okulo.validation import studies
from okulo.validation.graded_visits import one_each
from okulo.validation.matching import loosely
from okulo.validation.models import Study
from okulo.validation.study_visits import matching_of


def propose_calibration(administrator: User, study: Study, people_of: str, camera: Camera) -> None:
    """Proposes a threshold for a campaign's camera, from the study's people of the camera that it calls `people_of`."""
    counts = studies.count_files(study)
    if not studies.is_of_model_in_use(study):
        raise RefusedError(Refusal.conflict, _("This study is of a model that is no longer in use."))
    if studies.taught_its_model(study):
        raise RefusedError(
            Refusal.conflict, _("The model was adapted on these very photographs, so these figures flatter it.")
        )
    if counts["analysed"] < counts["all"]:
        raise RefusedError(Refusal.conflict, _("Some of the study's files have not been analysed yet."))
    visits = one_each(each for each in matching_of(study).visits if loosely(each.camera) == loosely(people_of))
    people = [each.scored(study.thresholds) for each in visits if each.grade.referable is not None]
    with transaction.atomic():
        present = studies.lock_study(study)
        if present is None or present.changed_at != study.changed_at:
            raise RefusedError(Refusal.stale)
        propose_from_study(administrator, camera, people, study.id, study.name)
