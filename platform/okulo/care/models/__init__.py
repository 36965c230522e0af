"""The tables of each person's care, with a module for each subject."""

from okulo.care.models.comparisons import Comparison, ComparisonQuerySet, Scored
from okulo.care.models.facts import Fact, HospitalEye
from okulo.care.models.notices import (
    INVITATIONS,
    RESULTS,
    UNREACHABLE,
    Addressee,
    Channel,
    Delivery,
    Notice,
    NoticeQuerySet,
    Printing,
    PrintingQuerySet,
    Topic,
)
from okulo.care.models.steps import (
    HAS_AN_APPOINTMENT,
    HAS_AN_UNTOLD_RESULT,
    IS_REFERRAL,
    NEEDS_A_DOCTOR,
    Decided,
    NextStep,
    NextStepQuerySet,
    Review,
    StepChange,
    VisitStep,
)

__all__ = [
    "HAS_AN_APPOINTMENT",
    "HAS_AN_UNTOLD_RESULT",
    "INVITATIONS",
    "IS_REFERRAL",
    "NEEDS_A_DOCTOR",
    "RESULTS",
    "UNREACHABLE",
    "Addressee",
    "Channel",
    "Comparison",
    "ComparisonQuerySet",
    "Decided",
    "Delivery",
    "Fact",
    "HospitalEye",
    "NextStep",
    "NextStepQuerySet",
    "Notice",
    "NoticeQuerySet",
    "Printing",
    "PrintingQuerySet",
    "Review",
    "Scored",
    "StepChange",
    "Topic",
    "VisitStep",
]
