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


class LedgerPart(models.Model):
    """A piece of a large campaign's `ledger.Ledger`. It is worked out from other tables, and holds no identity."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, db_index=False, related_name="ledger_parts")
    # The same as the time of the ledger's `Snapshot`.
    at = models.DateTimeField()
    section = models.CharField(max_length=4)
    number = models.PositiveIntegerField()
    arrays = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "at", "section", "number"), name="one_ledger_part"),)

    def __str__(self) -> str:
        return f"{self.section} {self.number}"


class Dhis2Ids(models.Model):
    """The ids that a campaign's DHIS2 has for its data set, units and counts, under the keys that `dhis2` names."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, primary_key=True, related_name="+")
    ids = models.JSONField()

    def __str__(self) -> str:
        return str(self.campaign_id)
