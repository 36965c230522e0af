"""Cases with known grades, and the answers of the readers who are tested on them."""

import uuid

from django.db import models

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign
from okulo.clinical.schemes.scheme import Scheme
from okulo.grading.models.final_grades import FinalGrade
from okulo.grading.models.readings import Graded


class TestSet(models.Model):
    """Cases with known grades, on which readers are tested."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="test_sets")
    name = models.CharField(max_length=120)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class KnownCase(models.Model):
    """One case of a test set."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="cases")
    final = models.ForeignKey(FinalGrade, models.CASCADE, related_name="known_cases")

    def __str__(self) -> str:
        return str(self.id)


class TestAnswer(Graded):
    """What a reader under test said of one eye."""

    case = models.ForeignKey(KnownCase, models.CASCADE, related_name="answers")
    reader = models.ForeignKey(User, models.PROTECT, related_name="test_answers")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("case", "reader", "eye"), name="answered_once"),)

    def __str__(self) -> str:
        return f"{self.case_id} by {self.reader}"

    @property
    def scheme(self) -> Scheme:
        return self.case.final.reading.scheme
