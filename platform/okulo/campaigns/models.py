import uuid

from django.db import models

from okulo.accounts.models import User


class ReferralTable(models.TextChoices):
    """A table never changes once released. A revision gets a new name."""

    LOW_RESOURCE = "ico-2017-low", "ICO 2017, low-resource setting"
    HIGH_RESOURCE = "ico-2017-high", "ICO 2017, high-resource setting"


class Role(models.TextChoices):
    FIELD_WORKER = "field_worker"
    OPHTHALMOLOGIST = "ophthalmologist"
    ADMINISTRATOR = "administrator"


class Campaign(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=120)
    referral_table = models.CharField(max_length=20, choices=ReferralTable, default=ReferralTable.LOW_RESOURCE)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("user", "campaign", "role"), name="one_membership_a_role"),)

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class Device(models.Model):
    """A phone or script that uploads for a field worker. Only its token's hash is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="devices")
    user = models.ForeignKey(User, models.PROTECT, related_name="devices")
    name = models.CharField(max_length=80)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name
