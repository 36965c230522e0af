import uuid

from django.db import models

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign
from okulo.screening.models import Capture, Participant
from okulo.vault.sealed_columns import HasSealedColumns


class RosterDraft(HasSealedColumns):
    """An uploaded roster, between its preview and its import."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="roster_drafts")
    sealed_file = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.id)


class Withdrawal(models.Model):
    """Recognises someone who withdrew consent, so that a roster doesn't invite them again. It holds only digests."""

    participant = models.ForeignKey(Participant, models.PROTECT, related_name="withdrawals")
    digests = models.JSONField()

    def __str__(self) -> str:
        return str(self.participant_id)


class SentFile(models.Model):
    """Notes that a field worker sent a file that is in another's visit, and so may have that file's result."""

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="+")
    worker = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("capture", "worker"), name="file_sent_once"),)

    def __str__(self) -> str:
        return str(self.capture_id)
