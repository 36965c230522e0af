from django.db import models


class Action(models.TextChoices):
    SIGNED_IN = "user.signed_in", "Signed in"
    SIGNED_OUT = "user.signed_out", "Signed out"
    SIGN_IN_REFUSED = "user.sign_in_refused", "Sign-in refused"
    USER_CREATED = "user.created", "Account created"
    PASSWORD_SET = "user.password_set", "Password set"
    ACCESS_REFUSED = "access.refused", "Access refused"
    CAMPAIGN_CREATED = "campaign.created", "Campaign created"
    MEMBER_ADDED = "member.added", "Member added"
    MEMBER_REMOVED = "member.removed", "Member removed"
    DEVICE_ENROLLED = "device.enrolled", "Device signed in"
    DEVICE_REVOKED = "device.revoked", "Device revoked"
    PARTICIPANT_REGISTERED = "participant.registered", "Participant registered"
    IDENTITY_VIEWED = "identity.viewed", "Identity viewed"
    VISIT_STARTED = "visit.started", "Visit started, with consent"
    VISIT_FINISHED = "visit.finished", "Visit finished"
    CAPTURE_RECEIVED = "capture.received", "Photograph received"
    CAPTURE_ANALYSED = "capture.analysed", "Photograph analysed"
    ANALYSIS_FAILED = "capture.analysis_failed", "Analysis failed"
    IMAGE_VIEWED = "capture.viewed", "Photograph viewed"
    SIDE_CORRECTED = "capture.side_corrected", "Side corrected"
    CASE_OPENED = "case.opened", "Case opened"
    CASE_GRADED = "case.graded", "Case graded"
    FOLLOW_UP_CREATED = "follow_up.created", "Referral or recall made"
    FOLLOW_UP_CLOSED = "follow_up.closed", "Referral or recall closed"


class Event(models.Model):
    """Holds no foreign keys and no patient details, so erasing a person never has to touch it."""

    number = models.PositiveBigIntegerField(primary_key=True)
    at = models.DateTimeField()
    action = models.CharField(max_length=40, choices=Action)
    actor = models.CharField(max_length=150)
    campaign_id = models.UUIDField(null=True)
    subject = models.CharField(max_length=200, db_index=True)
    detail = models.TextField()
    digest = models.CharField(max_length=64)

    class Meta:
        indexes = (models.Index(fields=("campaign_id", "-number")),)

    def __str__(self) -> str:
        return f"{self.number} {self.action}"


class ChainHead(models.Model):
    """The one row that writers lock. Its signature shows when the newest events have been cut off."""

    number = models.PositiveBigIntegerField(default=0)
    digest = models.CharField(max_length=64, default="")
    signature = models.CharField(max_length=64, default="")

    def __str__(self) -> str:
        return str(self.number)
