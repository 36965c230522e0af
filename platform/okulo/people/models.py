import uuid

from django.db import models

from okulo.campaigns.models import Campaign
from okulo.vault.sealed_columns import HasSealedColumns


class RosterDraft(HasSealedColumns):
    """An uploaded roster, between its preview and its import."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="roster_drafts")
    sealed_file = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.id)
