"""Visits, and the pictures taken at them."""

from collections.abc import Iterable, Iterator

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.models import Camera, Campaign, Device, Site
from okulo.people.models import Person, code_of


class Eye(models.TextChoices):
    RIGHT = "right", _("Right eye")
    LEFT = "left", _("Left eye")
    UNKNOWN = "unknown", _("Side not stated")


BOTH_EYES = (Eye.RIGHT, Eye.LEFT)


class Consent(models.TextChoices):
    GIVEN = "given", _("Given to the field worker")
    HELD_BY_SENDER = "held_by_sender", _("Held by the clinic that sent the files")


class Skip(models.TextChoices):
    """Why an eye has no photograph."""

    NO_VIEW = "no_view", _("The retina could not be seen")
    DECLINED = "declined", _("The person declined")
    UNABLE = "unable", _("The person could not keep still or open the eye")
    EQUIPMENT = "equipment", _("The camera failed")


class RetinalField(models.TextChoices):
    MACULA = "macula", _("Macula")
    DISC = "disc", _("Disc")
    OTHER = "other", _("Other")


class Visit(models.Model):
    """One occasion on which a person was photographed. Where its reading stands is in `grading.models.Case`."""

    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="visits")
    person = models.ForeignKey(Person, models.PROTECT, related_name="visits")
    worker = models.ForeignKey(User, models.PROTECT, related_name="visits")
    device = models.ForeignKey(Device, models.PROTECT, null=True, related_name="visits")
    site = models.ForeignKey(Site, models.PROTECT, null=True, related_name="visits")
    camera = models.ForeignKey(Camera, models.PROTECT, null=True, related_name="visits")
    consent = models.CharField(max_length=20, choices=Consent)
    # Diabetes type and years, pregnancy, acuity and dilation, where they were recorded.
    context = models.JSONField(default=dict)
    content_digest = models.CharField(max_length=64)
    captured_at = models.DateTimeField()
    finished = models.BooleanField(default=False)
    absent_eyes = models.JSONField(default=list)
    skipped_eyes = models.JSONField(default=dict)
    erased = models.BooleanField(default=False)

    class Meta:
        indexes = (models.Index(fields=("id",), condition=models.Q(finished=False), name="unfinished_visits"),)

    def __str__(self) -> str:
        return str(self.id)

    @property
    def code(self) -> str:
        return code_of(self.person_id)

    def missing_eyes(self, captures: Iterable[Capture]) -> list[Eye]:
        """Lists the eyes that the person has, and that these captures don't show. A scan is not a photograph."""
        photographed = {capture.eye for capture in captures if not capture.slices}
        return [eye for eye in BOTH_EYES if eye not in self.absent_eyes and eye not in photographed]


class Damage(models.TextChoices):
    """What is wrong with a stored file."""

    MISSING = "missing", _("Missing")
    DAMAGED = "damaged", _("Damaged")


class Capture(models.Model):
    """One photograph or OCT volume of one eye."""

    id = models.UUIDField(primary_key=True)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="captures")
    eye = models.CharField(max_length=7, choices=Eye)
    field = models.CharField(max_length=6, choices=RetinalField, default="")
    content_digest = models.CharField(max_length=64)
    received_at = models.DateTimeField(auto_now_add=True)
    # Names in the store: of the file as it was received, and of the anonymised copy that readers see.
    upload = models.CharField(max_length=120)
    image = models.CharField(max_length=120, default="")
    upload_damage = models.CharField(max_length=7, choices=Damage, default="", db_default="")
    image_damage = models.CharField(max_length=7, choices=Damage, default="", db_default="")
    # A file of several pages gives a capture for each. The most urgent page's holds the file, and the rest name it.
    page = models.PositiveSmallIntegerField(default=0, db_default=0)
    page_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="further_pages")
    # The model saw no retina, so this may be a face. It stays covered until a reader says what it is.
    covered = models.BooleanField(default=False, db_default=False)
    # The number of B-scans in an OCT capture, and 0 for a photograph.
    slices = models.PositiveSmallIntegerField(default=0)
    image_digest = models.CharField(max_length=64, db_index=True)
    repeated = models.BooleanField(default=False)

    class Meta:
        ordering = ("received_at",)
        indexes = (
            models.Index(fields=("received_at",), condition=~models.Q(upload=""), name="originals_kept"),
            models.Index(
                fields=("received_at",), condition=~models.Q(upload_damage="", image_damage=""), name="damaged_captures"
            ),
        )

    def __str__(self) -> str:
        return str(self.id)

    @property
    def image_name(self) -> str:
        return f"images/{self.id.hex[:2]}/{self.id}.sealed"

    @property
    def file_holder(self) -> Capture:
        """The capture whose `upload` is the file that this one came from."""
        return self.page_of or self

    @property
    def is_viewable(self) -> bool:
        return bool(self.image) and not self.image_damage

    @property
    def stored_names(self) -> Iterator[str]:
        return filter(None, (self.upload, self.image))


class DeletedCapture(models.Model):
    """The id of a picture that a reader deleted, so that sending the same file again doesn't bring it back."""

    id = models.UUIDField(primary_key=True)

    def __str__(self) -> str:
        return str(self.id)


class SentFile(models.Model):
    """Notes that a field worker sent a file that is in another's visit, and so may have that file's result."""

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="+")
    worker = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("capture", "worker"), name="file_sent_once"),)

    def __str__(self) -> str:
        return str(self.capture_id)
