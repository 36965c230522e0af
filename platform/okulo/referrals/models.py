import uuid

from django.db import models
from django.utils import timezone

from okulo.campaigns.models import ReferralTable
from okulo.referrals.rules import Kind, Reason
from okulo.screening.models import Visit


class Outcome(models.TextChoices):
    TREATED = "treated", "Seen and treated"
    SEEN = "seen", "Seen, no treatment needed"
    SCREENED_AGAIN = "screened_again", "Screened again"
    DECLINED = "declined", "Declined"
    UNREACHABLE = "unreachable", "Could not be reached"
    MOVED_OR_DIED = "moved_or_died", "Moved away or died"
    SUPERSEDED = "superseded", "Replaced by a later reading"


class FollowUp(models.Model):
    """A referral, retake or recall. It stays on the list until it has an outcome."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="follow_ups")
    kind = models.CharField(max_length=10, choices=Kind)
    reason = models.CharField(max_length=20, choices=Reason)
    table = models.CharField(max_length=20, choices=ReferralTable)
    due_on = models.DateField()
    created_at = models.DateTimeField(auto_now_add=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default="")
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("created_at",)
        indexes = (models.Index(fields=("kind", "due_on"), condition=models.Q(outcome=""), name="open_follow_ups"),)
        constraints = (
            models.UniqueConstraint(fields=("visit",), condition=models.Q(outcome=""), name="one_open_follow_up"),
            models.CheckConstraint(
                condition=models.Q(outcome="", closed_at=None) | ~models.Q(outcome="") & ~models.Q(closed_at=None),
                name="closed_only_with_an_outcome",
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_kind_display()}, due {self.due_on}"

    @property
    def overdue(self) -> bool:
        return not self.outcome and self.due_on < timezone.localdate()
