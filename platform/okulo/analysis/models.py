"""Jobs, and what the models made of each capture."""

import uuid
from functools import cached_property
from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Camera, Campaign
from okulo.clinical.model_results import LesionResult, ModelResult
from okulo.screening.models import Capture
from okulo.vault.sealed_columns import HasSealedColumns


class Lane(models.IntegerChoices):
    """Workers empty each lane before they start on the next."""

    LIVE = 0
    LIVE_LESIONS = 1
    BULK = 2
    # Bulk uploads that have their result, and lack only the readers' copy.
    COPIES = 3
    BULK_LESIONS = 4
    TRIAL = 5


LESIONS_AFTER = {Lane.LIVE: Lane.LIVE_LESIONS, Lane.BULK: Lane.BULK_LESIONS}
ANALYSIS_LANES = tuple(LESIONS_AFTER)
LESION_LANES = tuple(LESIONS_AFTER.values())


class Job(models.Model):
    """The queue of record. A worker leases a job by moving `due_at` on, so a dead worker's job comes due again."""

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="jobs")
    lane = models.PositiveSmallIntegerField(choices=Lane)
    # A campaign's jobs take successive rounds, so a long backlog gets no more turns than a short one.
    campaign = models.ForeignKey(Campaign, models.CASCADE, db_index=False, related_name="jobs")
    round = models.BigIntegerField()
    # The bundle to try, in a trial.
    grading_model = models.CharField(max_length=120, default="")
    # Whether the capture's present result is to be replaced.
    again = models.BooleanField(default=False, db_default=False)
    # Where the analysis found the retina, once all that is left to do is the readers' copy.
    retina = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    due_at = models.DateTimeField()
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = (models.Index(fields=("lane", "round", "id")), models.Index(fields=("campaign", "lane", "round")))

    def __str__(self) -> str:
        return str(self.capture_id)


class Result(HasSealedColumns):
    """What the model made of a capture, or why it made nothing."""

    capture = models.OneToOneField(Capture, models.PROTECT, primary_key=True, related_name="result")
    bundle = models.CharField(max_length=200)
    error = models.TextField()
    summary = models.JSONField()
    sealed_heat_map = models.BinaryField(null=True)
    seconds_by_stage = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = (
            models.CheckConstraint(condition=~models.Q(bundle="", error=""), name="result_has_bundle_or_error"),
        )

    def __str__(self) -> str:
        return str(self.capture_id)

    @cached_property
    def model_result(self) -> ModelResult:
        return ModelResult.from_summary(self.summary)


class LesionMap(HasSealedColumns):
    """Where the lesions are in a photograph."""

    capture = models.OneToOneField(Capture, models.PROTECT, primary_key=True, related_name="lesion_map")
    summary = models.JSONField()
    # A PNG with one bit of each pixel for each kind of lesion.
    sealed_layers = models.BinaryField(null=True)

    def __str__(self) -> str:
        return str(self.capture_id)

    @cached_property
    def lesion_result(self) -> LesionResult:
        return LesionResult(**self.summary)


class InstalledModel(models.Model):
    """A grading model that a campaign has added. Its weights are in the store, where every worker can reach them."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="grading_models")
    bundle = models.CharField(max_length=120)
    manifest = models.JSONField()
    card = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "bundle"), name="installed_once"),)

    def __str__(self) -> str:
        return self.bundle

    @property
    def weights_name(self) -> str:
        return f"models/{self.manifest['sha256']}.sealed"


class ModelChange(models.Model):
    """One line of a campaign's history of models: the model and the threshold that were put to use."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="model_changes")
    grading_model = models.CharField(max_length=120)
    # Null for the model's own.
    threshold = models.FloatField(null=True)
    is_roll_back = models.BooleanField(default=False)
    # Both are null for what was in use before the history began.
    made_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    made_at = models.DateTimeField(null=True)
    # False until the waiting cases have been ranked by it.
    applied = models.BooleanField(default=True)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.grading_model} {self.threshold}"


class CalibrationStatus(models.TextChoices):
    """Where a calibration stands."""

    PROPOSED = "proposed", _("Proposed")
    ACCEPTED = "accepted", _("In use")
    # Its threshold still holds if it is lower than the default, and the model clears none of the camera's visits.
    DRIFTED = "drifted", _("Withdrawn for drift")
    DECLINED = "declined", _("Declined")
    WITHDRAWN = "withdrawn", _("Withdrawn")
    REPLACED = "replaced", _("Replaced")
    OUTDATED = "outdated", _("Withdrawn, since the model changed")


IN_FORCE = (CalibrationStatus.ACCEPTED, CalibrationStatus.DRIFTED)


class CalibrationQuerySet(models.QuerySet["Calibration"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(campaign__in=campaigns_for(user, Ability.oversee_model))

    def proposed(self) -> Self:
        return self.filter(status=CalibrationStatus.PROPOSED)

    def in_force(self) -> Self:
        """Keeps those that bear on their camera's threshold."""
        return self.filter(status__in=IN_FORCE)


class Calibration(models.Model):
    """A threshold for one camera's visits, fitted to final grades or to a study's under one set of weights."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="calibrations")
    camera = models.ForeignKey(Camera, models.PROTECT, related_name="calibrations")
    models_used = models.CharField(max_length=200)
    threshold = models.FloatField()
    # The fields of `clinical.calibration.Performance`, on the people that it was fitted to.
    figures = models.JSONField()
    # Where those people were a study's, and not the campaign's. The study itself may since have been deleted.
    study_id = models.UUIDField(null=True)
    study_name = models.CharField(max_length=120, default="", db_default="")
    status = models.CharField(max_length=10, choices=CalibrationStatus, default=CalibrationStatus.PROPOSED)
    proposed_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)
    accepted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # What showed that it had drifted, as a `clinical.calibration.Drift`.
    drift = models.CharField(max_length=10, default="")
    # When its status last changed, and by whom. Nobody is named where Okulo did it.
    changed_at = models.DateTimeField()
    changed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Whether doctors and administrators are to be told of that change, and the ids of those who have dismissed it.
    is_news = models.BooleanField(default=True)
    dismissed_by = models.JSONField(default=list)
    # False until the camera's waiting and cleared visits have been judged again.
    applied = models.BooleanField(default=True)

    objects = CalibrationQuerySet.as_manager()

    class Meta:
        ordering = ("-proposed_at",)
        constraints = (
            models.UniqueConstraint(fields=("camera",), condition=models.Q(status="proposed"), name="one_proposal"),
            models.UniqueConstraint(fields=("camera",), condition=models.Q(status__in=IN_FORCE), name="one_in_force"),
        )

    def __str__(self) -> str:
        return f"{self.camera} at {self.threshold}"


class TrialResult(models.Model):
    """What a model makes of a stored image. It is for comparing models, and never reaches a case."""

    capture = models.ForeignKey(Capture, models.PROTECT, related_name="trials")
    grading_model = models.CharField(max_length=120)
    summary = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("grading_model", "capture"), name="tried_once"),)

    def __str__(self) -> str:
        return f"{self.grading_model} {self.capture_id}"

    @cached_property
    def model_result(self) -> ModelResult:
        return ModelResult.from_summary(self.summary)


class Heartbeat(models.Model):
    """When a kind of background process was last heard from."""

    name = models.CharField(primary_key=True, max_length=20)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
