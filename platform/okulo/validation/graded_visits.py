"""Defines a visit that both readers and the model have judged, whether it is from a study or from a campaign."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from okulo.clinical.calibration import GradedPerson
from okulo.validation.grades import Grade
from okulo_vision.verdict import Scores
from okulo_vision.visit import Summary, VisitVerdict, judge_visit

type Features = NDArray[np.float32]


@dataclass(frozen=True)
class GradedPicture:
    """Holds one picture's result, and the readers' grade of it: its own, its eye's, or failing those its person's."""

    id: str
    name: str
    side: str
    summary: Summary
    grade: Grade


@dataclass(frozen=True)
class GradedVisit:
    """Holds one person's pictures from one camera on one day. `person` is the same for all of a person's visits."""

    person: str
    label: str
    camera: str
    grade: Grade
    pictures: Sequence[GradedPicture]
    # How many people this one stands for, where only a sample was read.
    weight: float = 1

    def verdict(self, thresholds: Scores) -> VisitVerdict:
        return judge_visit([(each.side, each.summary) for each in self.pictures], thresholds)

    def scored(self, thresholds: Scores) -> GradedPerson:
        return GradedPerson.of(self.verdict(thresholds), referable=bool(self.grade.referable), weight=self.weight)


def one_each(visits: Iterable[GradedVisit]) -> list[GradedVisit]:
    """Keeps each person's first visit in the list, since a second is no independent evidence."""
    first: dict[str, GradedVisit] = {}
    for visit in visits:
        first.setdefault(visit.person, visit)
    return list(first.values())
