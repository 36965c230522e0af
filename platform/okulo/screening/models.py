import uuid
from collections.abc import Iterator

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.models import Camera, Campaign, Device, Site
from okulo.vault.sealed_columns import HasSealedColumns


class Eye(models.TextChoices):
    RIGHT = "right", _("Right eye")
    LEFT = "left", _("Left eye")
    UNKNOWN = "unknown", _("Side not stated")


BOTH_EYES = (Eye.RIGHT, Eye.LEFT)


class Consent(models.TextChoices):
    GIVEN = "given", _("Given to the field worker")
    HELD_BY_SENDER = "held_by_sender", _("Held by the clinic that sent the files")


class Diabetes(models.TextChoices):
    TYPE_1 = "type_1", _("Type 1")
    TYPE_2 = "type_2", _("Type 2")
    GESTATIONAL = "gestational", _("Gestational")
    OTHER = "other", _("Other")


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


class Priority(models.IntegerChoices):
    URGENT = 0, _("Highest")
    REFER = 1, _("High")
    UNCERTAIN = 2, _("Raised")
    ROUTINE = 3, _("Standard")


class Turn(models.TextChoices):
    """What a visit is waiting for."""

    FIRST = "first", _("First read")
    FURTHER = "further", _("Further read")
    ADJUDICATION = "adjudication", _("Adjudication")


class Clearance(models.TextChoices):
    """What came of offering a routine visit to the model."""

    CLEARED = "cleared"
    SPOT_CHECK = "spot_check"
    UNSUITABLE = "unsuitable"


class Participant(HasSealedColumns):
    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="participants")
    sealed_identity = models.BinaryField(null=True)
    # Keyed digests, by which a person is found without opening anyone's identity.
    name_key = models.CharField(max_length=24, default="")
    phone_key = models.CharField(max_length=24, default="")
    birth_key = models.CharField(max_length=24, default="")
    reference_key = models.CharField(max_length=24, default="")
    invited = models.BooleanField(default=False)
    last_visit_at = models.DateTimeField(null=True)
    # The row stays, because phones and printed cards still carry its id.
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="aliases")
    created_at = models.DateTimeField(auto_now_add=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            *(models.Index(fields=(name,)) for name in ("name_key", "phone_key", "reference_key")),
            models.Index(fields=("campaign", "last_visit_at")),
        )

    def __str__(self) -> str:
        return self.code

    @property
    def code(self) -> str:
        return code_of(self.id)


def code_of(participant_id: uuid.UUID) -> str:
    """What readers see in place of a name. It comes from the id, so a phone can show it offline."""
    return f"{participant_id.hex[:5]}-{participant_id.hex[5:10]}".upper()


class Duplicate(models.Model):
    """Two registrations that may be one person, until someone has decided."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="duplicates")
    earlier = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    later = models.ForeignKey(Participant, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.earlier_id} {self.later_id}"


class Visit(models.Model):
    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="visits")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="visits")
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
    # Rises whenever there is something new to see, so a grade can't be saved against an older view.
    revision = models.PositiveIntegerField(default=0)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.UNCERTAIN)
    doubtful = models.BooleanField(default=False)
    place = models.DateTimeField()
    ready_at = models.DateTimeField()
    unread = models.BooleanField(default=True)
    turn = models.CharField(max_length=12, choices=Turn, default=Turn.FIRST)
    clearance = models.CharField(max_length=10, choices=Clearance, default="")
    erased = models.BooleanField(default=False)

    class Meta:
        indexes = tuple(
            models.Index(fields=fields, condition=models.Q(unread=True), name=f"queue_by_{name}")
            for name, fields in {
                "place": ("place", "id"),
                "campaign": ("campaign", "place", "id"),
                "priority": ("priority", "place", "id"),
                "turn": ("turn", "place", "id"),
                "age": ("campaign", "captured_at"),
                "readiness": ("ready_at",),
            }.items()
        )

    def __str__(self) -> str:
        return str(self.id)

    @property
    def code(self) -> str:
        return code_of(self.participant_id)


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
    def file_holder(self) -> "Capture":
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


class Lane(models.IntegerChoices):
    """Workers empty each lane before they start on the next."""

    LIVE = 0
    LIVE_LESIONS = 1
    BULK = 2
    BULK_LESIONS = 3
    TRIAL = 4


LESIONS_AFTER = {Lane.LIVE: Lane.LIVE_LESIONS, Lane.BULK: Lane.BULK_LESIONS}
ANALYSIS_LANES, LESION_LANES = tuple(LESIONS_AFTER), tuple(LESIONS_AFTER.values())


class Job(models.Model):
    """The queue of record. A worker leases a job by moving `due_at` on, so a dead worker's job comes due again."""

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="jobs")
    lane = models.PositiveSmallIntegerField(choices=Lane)
    # A campaign's jobs take successive rounds, so a long backlog gets no more turns than a short one.
    campaign = models.ForeignKey(Campaign, models.CASCADE, db_index=False, related_name="jobs")
    round = models.BigIntegerField()
    # The bundle to try, in a trial.
    grader = models.CharField(max_length=120, default="")
    # Whether the capture's present result is to be replaced.
    again = models.BooleanField(default=False, db_default=False)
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


class LesionMap(HasSealedColumns):
    capture = models.OneToOneField(Capture, models.PROTECT, primary_key=True, related_name="lesion_map")
    summary = models.JSONField()
    # A PNG with one bit of each pixel for each kind of lesion.
    sealed_layers = models.BinaryField(null=True)

    def __str__(self) -> str:
        return str(self.capture_id)


class InstalledGrader(models.Model):
    """Its weights are in the store, where every worker can reach them."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="graders")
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


class TrialResult(models.Model):
    """What a grader makes of a stored image. It is for comparing graders, and never reaches a case."""

    capture = models.ForeignKey(Capture, models.PROTECT, related_name="trials")
    grader = models.CharField(max_length=120)
    summary = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("grader", "capture"), name="tried_once"),)

    def __str__(self) -> str:
        return f"{self.grader} {self.capture_id}"


class Pulse(models.Model):
    """When a kind of background process was last heard from."""

    name = models.CharField(primary_key=True, max_length=20)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
