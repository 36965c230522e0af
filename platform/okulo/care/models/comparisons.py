"""How the programme's grades stood up to the hospitals' findings."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaign_ids
from okulo.campaigns.models import Campaign
from okulo.care.models.facts import Fact
from okulo.clinical.verdicts import DISAGREEMENTS, Verdict
from okulo.grading.models import Case, Reading
from okulo.screening.models import Visit


class Scored(models.TextChoices):
    """Whose call is held against the hospital's findings."""

    FINAL = "final", _("Final grade")
    MODEL = "model", _("Model")
    READER = "reader", _("Reader")


class ComparisonQuerySet(models.QuerySet["Comparison"]):
    def visible_to(self, user: User) -> Self:
        """Keeps a reader's own, and all of a campaign for whoever oversees its grading, unless they must read blind."""
        overseen = campaign_ids(user, Ability.review_grading)
        own = Q(reader=user, campaign__in=campaign_ids(user, Ability.grade))
        unread_by_them = Q(visit__in=Case.objects.blind_to(user).values("visit"))
        return self.filter(own | Q(~unread_by_them, campaign__in=overseen))

    def without_echoes(self) -> Self:
        """Leaves out a reader's verdict where the final grade of that visit, also in this set, has the same one."""
        finals = self.filter(scored=Scored.FINAL, visit=models.OuterRef("visit"), verdict=models.OuterRef("verdict"))
        return self.exclude(models.Exists(finals), scored=Scored.READER)

    def of_reader(self, reader: User) -> Self:
        return self.filter(reader=reader, campaign__in=campaign_ids(reader, Ability.grade))

    def news_for(self, reader: User) -> Self:
        """Keeps the reader's grades that the hospital disagreed with, and that they have yet to look at."""
        return self.of_reader(reader).filter(verdict__in=DISAGREEMENTS, seen_at=None)


class Comparison(models.Model):
    """How one call about a visit stood up to a hospital's report. Only `care.scoring` works it out."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="comparisons")
    visit = models.ForeignKey(Visit, models.CASCADE, related_name="comparisons")
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    examined_on = models.DateField()
    scored = models.CharField(max_length=6, choices=Scored)
    # The model has no reading, and only a reader's own call names the reader.
    reading = models.ForeignKey(Reading, models.CASCADE, null=True, related_name="+")
    reader = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    verdict = models.CharField(max_length=16, choices=Verdict.choices)
    # When the reader looked at a disagreement.
    seen_at = models.DateTimeField(null=True)

    objects = ComparisonQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=("campaign", "scored", "reader", "verdict", "examined_on"), name="comparisons_counted"),
            models.Index(fields=("reader", "verdict", "seen_at"), name="comparisons_by_reader"),
            models.Index(fields=("campaign", "examined_on", "id"), name="comparisons_by_date"),
            models.Index(
                fields=("campaign", "examined_on", "id", "scored", "reader", "verdict", "visit"),
                condition=Q(verdict__in=[each.value for each in DISAGREEMENTS]),
                name="disagreements_by_date",
            ),
        )

    def __str__(self) -> str:
        return f"{self.scored} {self.verdict}"

    @property
    def is_disagreement(self) -> bool:
        return self.verdict in DISAGREEMENTS
