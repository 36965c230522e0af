"""The tables of grading, with a module for each subject."""

from okulo.clinical.consensus import AwaitedRead
from okulo.grading.models.cases import (
    FINISH_WITHIN,
    FOR_DOCTORS,
    READ_URGENT_WITHIN,
    READ_WITHIN,
    Case,
    CaseQuerySet,
    Clearance,
    ClosedPage,
    Lease,
    Priority,
)
from okulo.grading.models.final_grades import Basis, FinalGrade, FinalGradeQuerySet, has_ungradable_eye
from okulo.grading.models.readings import EyeGrade, Graded, Reading, ReadingQuerySet, ReadingType
from okulo.grading.models.test_sets import KnownCase, TestAnswer, TestSet

__all__ = [
    "FINISH_WITHIN",
    "FOR_DOCTORS",
    "READ_URGENT_WITHIN",
    "READ_WITHIN",
    "AwaitedRead",
    "Basis",
    "Case",
    "CaseQuerySet",
    "Clearance",
    "ClosedPage",
    "EyeGrade",
    "FinalGrade",
    "FinalGradeQuerySet",
    "Graded",
    "KnownCase",
    "Lease",
    "Priority",
    "Reading",
    "ReadingQuerySet",
    "ReadingType",
    "TestAnswer",
    "TestSet",
    "has_ungradable_eye",
]
