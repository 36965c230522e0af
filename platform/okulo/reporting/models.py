from django.db import models

from okulo.campaigns.models import Campaign


class Snapshot(models.Model):
    """A large campaign's figures, worked out in the background so that its pages open at once."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="snapshots")
    report = models.CharField(max_length=20)
    figures = models.JSONField()
    at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "report"), name="one_snapshot_a_report"),)

    def __str__(self) -> str:
        return self.report
