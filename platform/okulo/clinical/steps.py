"""The kinds of next step, and a protocol's rule for taking one."""

from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from okulo.clinical.labelled import Labelled
from okulo.common.wording import translatable


class Kind(Labelled):
    """What is to happen next to a person, most pressing first."""

    URGENT = "urgent", translatable("Urgent referral")
    REFER = "refer", translatable("Referral")
    AWAITING_GRADE = "awaiting_grade", translatable("Awaiting a grade")
    HOSPITAL_CARE = "hospital_care", translatable("Under hospital care")
    RETAKE = "retake", translatable("Retake")
    RECALL = "recall", translatable("Recall")
    INVITE = "invite", translatable("First screening")
    NONE = "none", translatable("No longer in the programme")

    @property
    def rank(self) -> int:
        """The lower, the more pressing."""
        return _RANKS[self]

    @property
    def is_referral(self) -> bool:
        return self in REFERRALS


_RANKS = {kind: rank for rank, kind in enumerate(Kind)}
REFERRALS = (Kind.URGENT, Kind.REFER)
# What a grade can lead to, and so what a doctor may choose instead.
GRADED_KINDS = (Kind.URGENT, Kind.REFER, Kind.RETAKE, Kind.RECALL)


@dataclass(frozen=True)
class Rule:
    """The step that a reason calls for, and how soon."""

    kind: Kind
    days: int
    # Only the first version of a campaign that began under Okulo 0.1 counts in months, so that its dates stand.
    months: int = 0

    def due_after(self, day: date) -> date:
        return day + relativedelta(months=self.months, days=self.days)
