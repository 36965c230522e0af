"""Studies of graded photographs, adaptations of the model, and the work that each is waiting for."""

import uuid
from datetime import datetime, timedelta
from typing import Self

import numpy as np
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Campaign
from okulo.screening.models import Capture
from okulo.vault.sealed_columns import HasSealedColumns

KEPT_FOR = timedelta(days=180)


class AdministeredQuerySet[Row: models.Model](models.QuerySet[Row]):
    def visible_to(self, user: User) -> Self:
        """Keeps those of the campaigns that a user administers."""
        return self.filter(campaign__in=campaigns_for(user, Ability.administer))


class StudyQuerySet(AdministeredQuerySet["Study"]):
    def without_contents(self) -> Self:
        """Leaves the large columns to be loaded when they are needed."""
        return self.defer("sealed_grades", "sealed_names")


class Study(HasSealedColumns):
    """Some photographs that were graded elsewhere, on which one model is measured. None of it reaches a patient."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="studies")
    name = models.CharField(_("Name"), max_length=120)
    camera = models.CharField(_("Camera, where the table names none"), max_length=120, blank=True)
    minutes_to_read = models.FloatField(
        _("Minutes to read one person"), default=3, validators=[MinValueValidator(0.1), MaxValueValidator(120)]
    )
    # The model by its name, by the id that its results bear, and its thresholds, which an upgrade could change.
    grading_model = models.CharField(max_length=120)
    models_used = models.CharField(max_length=200)
    thresholds = models.JSONField()
    # The `GradeTable`, if one was given.
    sealed_grades = models.BinaryField(null=True)
    # What each file's name and tags were last found to say. Any change drops it.
    sealed_names = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(default=timezone.now)

    objects = StudyQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return self.name

    @property
    def expires_at(self) -> datetime:
        return self.changed_at + KEPT_FOR


class Measured(HasSealedColumns):
    """The model's result for a picture, with the features that its last layer was given."""

    summary = models.JSONField(null=True)
    # Names all of the network but its last layer. It is empty where there are no features.
    trunk = models.CharField(max_length=64, default="")
    sealed_features = models.BinaryField(null=True)

    class Meta:
        abstract = True

    @property
    def features(self) -> np.ndarray:
        return np.frombuffer(self.unseal("features"), "<f4")


class Progress(models.TextChoices):
    """How far a study's file has come."""

    EXPECTED = "expected", _("Not received")
    WAITING = "waiting", _("Waiting for analysis")
    ANALYSED = "analysed", _("Analysed")


class StudyFile(Measured):
    """One file of a study. Its content is kept only until it has been analysed."""

    # It follows from the study and the path, so a file that is sent again is the same row.
    id = models.UUIDField(primary_key=True)
    study = models.ForeignKey(Study, models.CASCADE, related_name="files")
    # Its path, and what its tags say of the person.
    sealed_about = models.BinaryField(null=True)
    size = models.PositiveBigIntegerField()
    progress = models.CharField(max_length=8, choices=Progress, default=Progress.EXPECTED)
    stored_as = models.CharField(max_length=120, default="")
    content_digest = models.CharField(max_length=64, default="")
    # Why it could not be analysed.
    error = models.TextField(default="")

    class Meta:
        indexes = (models.Index(fields=("study", "progress", "size")),)

    def __str__(self) -> str:
        return str(self.id)


class Outcome(models.TextChoices):
    """What came of adapting the model."""

    BETTER = "better", _("Better")
    NO_BETTER = "no_better", _("No better")
    MISSES_MORE = "misses_more", _("Misses more")
    TOO_FEW = "too_few", _("Too few people")
    FAILED = "failed", _("Not finished")


class Adaptation(HasSealedColumns):
    """One attempt to fit a model's last layer to a campaign's grades."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="adaptations")
    # The model that it starts from and is held close to, and the one that it is compared with.
    base_model = models.CharField(max_length=120)
    base_digest = models.CharField(max_length=64)
    compared_with = models.CharField(max_length=120)
    # The ids of the studies that it learns from, beside the campaign's own final grades.
    studies = models.JSONField(default=list)
    # It is empty until the work is done.
    outcome = models.CharField(max_length=12, choices=Outcome, default="")
    figures = models.JSONField(default=dict)
    # The new layer and its thresholds, until they are installed.
    sealed_model = models.BinaryField(null=True)
    installed_as = models.CharField(max_length=120, default="")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AdministeredQuerySet.as_manager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return str(self.id)


class CaptureFeatures(Measured):
    """What an adaptation needs of one of the campaign's own photographs. It is deleted when the fit ends."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    adaptation = models.ForeignKey(Adaptation, models.CASCADE, related_name="captures")
    capture = models.ForeignKey(Capture, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.capture_id)


class Task(models.Model):
    """A piece of work that waits until no job is due: a study's file, a capture for an adaptation, or its fit."""

    file = models.OneToOneField(StudyFile, models.CASCADE, null=True, related_name="task")
    adaptation = models.ForeignKey(Adaptation, models.CASCADE, null=True, related_name="tasks")
    capture = models.ForeignKey(Capture, models.CASCADE, null=True, related_name="+")
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.id)
