from django.db import models

from okulo.campaigns.models import Campaign, Device


class Eye(models.TextChoices):
    RIGHT = "right", "Right eye"
    LEFT = "left", "Left eye"
    UNKNOWN = "unknown", "Side not stated"


BOTH_EYES = (Eye.RIGHT, Eye.LEFT)


class Consent(models.TextChoices):
    GIVEN = "given", "Given to the field worker"
    HELD_BY_SENDER = "held_by_sender", "Held by the clinic that sent the files"


class Priority(models.IntegerChoices):
    URGENT = 0, "Highest"
    REFER = 1, "High"
    UNCERTAIN = 2, "Raised"
    ROUTINE = 3, "Standard"


class Participant(models.Model):
    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="participants")
    sealed_identity = models.BinaryField()

    def __str__(self) -> str:
        return self.code

    @property
    def code(self) -> str:
        """What readers see in place of a name. It comes from the id, so a phone can show it offline."""
        return f"{self.id.hex[:5]}-{self.id.hex[5:10]}".upper()


class Visit(models.Model):
    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="visits")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="visits")
    device = models.ForeignKey(Device, models.PROTECT, related_name="visits")
    consent = models.CharField(max_length=20, choices=Consent)
    content_digest = models.CharField(max_length=64)
    captured_at = models.DateTimeField()
    finished = models.BooleanField(default=False)
    absent_eyes = models.JSONField(default=list)
    # Rises whenever there is something new to see, so a grade can't be saved against an older view.
    revision = models.PositiveIntegerField(default=0)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.UNCERTAIN)
    ready_at = models.DateTimeField()
    unread = models.BooleanField(default=True)

    class Meta:
        indexes = (
            models.Index(fields=("priority", "captured_at", "id"), condition=models.Q(unread=True), name="queue_order"),
        )

    def __str__(self) -> str:
        return str(self.id)


class Capture(models.Model):
    id = models.UUIDField(primary_key=True)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="captures")
    eye = models.CharField(max_length=7, choices=Eye)
    content_digest = models.CharField(max_length=64)
    received_at = models.DateTimeField(auto_now_add=True)
    # Names in the store. The upload is deleted once its anonymised copy is durable and has a result.
    upload = models.CharField(max_length=120)
    image = models.CharField(max_length=120, default="")
    image_digest = models.CharField(max_length=64, db_index=True)
    repeated = models.BooleanField(default=False)

    class Meta:
        ordering = ("received_at",)

    def __str__(self) -> str:
        return str(self.id)

    @property
    def image_name(self) -> str:
        return f"images/{self.id.hex[:2]}/{self.id}.sealed"


class Job(models.Model):
    """The queue of record. A worker leases a job by moving `due_at` on, so a dead worker's job comes due again."""

    capture = models.OneToOneField(Capture, models.CASCADE, primary_key=True, related_name="job")
    due_at = models.DateTimeField(db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.capture_id)


class Result(models.Model):
    """What the model made of a capture, or why it made nothing."""

    capture = models.OneToOneField(Capture, models.PROTECT, primary_key=True, related_name="result")
    bundle = models.CharField(max_length=200)
    error = models.TextField()
    summary = models.JSONField()
    sealed_heat_map = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.CheckConstraint(condition=~models.Q(bundle="", error=""), name="result_has_bundle_or_error"),
        )

    def __str__(self) -> str:
        return str(self.capture_id)
