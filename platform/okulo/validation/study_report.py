"""Works out a study's report: how the model did by person and by camera, and what each threshold would have meant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from okulo.clinical import calibration
from okulo.clinical.calibration import GradedPerson
from okulo.clinical.model_results import Triage
from okulo.grading.sampling import ONE_IN
from okulo.reporting.metrics import Figures, auc
from okulo.validation.graded_visits import GradedVisit, one_each
from okulo.validation.matching import loosely
from okulo.validation.rates import rates_of, with_interval
from okulo_vision.verdict import Scores

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, calibration.HIGHEST_THRESHOLD)
# With fewer referable people than this, a sensitivity says little.
FEW_REFERABLE = 30

type Judged = tuple[GradedVisit, GradedPerson]


@dataclass(frozen=True)
class Group:
    """Holds the people of one camera, or of all, with one visit each."""

    camera: str
    judged: Sequence[Judged]
    minutes_to_read: float

    @cached_property
    def graded(self) -> list[GradedPerson]:
        """Lists those whom the readers could grade."""
        return [person for visit, person in self.judged if visit.grade.referable is not None]

    @cached_property
    def counts(self) -> Figures:
        """Gives the figures that no threshold changes."""
        retaken = [visit for visit, person in self.judged if person.triage_anyway == Triage.RETAKE]
        scored = [each for each in self.graded if each.score]
        ill = np.array([each.referable for each in scored], bool)
        return {
            "camera": self.camera,
            "people": len(self.judged),
            "photographs": sum(len(visit.pictures) for visit, _person in self.judged),
            "all_referable": sum(each.referable for each in self.graded),
            "sight_threatening": sum(visit.grade.is_sight_threatening for visit, _person in self.judged),
            "ungradable_to_readers": len(self.judged) - len(self.graded),
            "referable_retaken": sum(bool(visit.grade.referable) for visit in retaken),
            "ungradable": with_interval(len(retaken) / len(self.judged), len(self.judged)),
            "auc": auc(ill, np.array([each.score for each in scored])) if scored else None,
            "hours_to_read": len(self.judged) * self.minutes_to_read / 60,
        }

    def cleared_at(self, threshold: float) -> list[Judged]:
        return [(visit, person) for visit, person in self.judged if person.is_cleared_at(threshold)]

    def missed_at(self, threshold: float) -> list[Judged]:
        """Lists the referable people who would have been cleared, the gravest first."""
        missed = [(visit, person) for visit, person in self.cleared_at(threshold) if person.referable]
        return sorted(missed, key=lambda each: (not each[0].grade.is_sight_threatening, each[1].score))

    def figures_at(self, threshold: float) -> Figures:
        cleared = self.cleared_at(threshold)
        rates = rates_of(self.graded, threshold)
        return {
            **rates,
            **self.counts,
            "is_few": rates["referable"] < FEW_REFERABLE,
            "cleared": len(cleared),
            "grave_missed": sum(visit.grade.is_sight_threatening for visit, _person in cleared),
            "ungradable_cleared": sum(visit.grade.referable is None for visit, _person in cleared),
            # People still read a sample of those whom the model clears.
            "hours_saved": len(cleared) * (1 - 1 / ONE_IN) * self.minutes_to_read / 60,
        }

    def sweep(self, *also: float) -> list[Figures]:
        """Gives the figures at each of the usual thresholds, and at some others."""
        return [self.figures_at(threshold) for threshold in sorted({*THRESHOLDS, *also})]


@dataclass(frozen=True)
class Report:
    """Holds everyone together, and each camera's people. Someone photographed with two cameras counts for each."""

    everyone: Group
    cameras: list[Group]
    # The visits that count nowhere, since their person has an earlier one with the same camera.
    later_visits: list[GradedVisit]


def report_of(visits: Sequence[GradedVisit], thresholds: Scores, minutes_to_read: float) -> Report | None:
    """Judges a study's visits with a model's thresholds. There is no report of none."""
    if not visits:
        return None
    people = {id(visit): visit.scored(thresholds) for visit in visits}

    def group(camera: str, members: Sequence[GradedVisit]) -> Group:
        return Group(camera, [(visit, people[id(visit)]) for visit in one_each(members)], minutes_to_read)

    by_camera: dict[str, list[GradedVisit]] = {}
    for visit in visits:
        by_camera.setdefault(loosely(visit.camera), []).append(visit)
    cameras = [group(own[0].camera, own) for _key, own in sorted(by_camera.items())]
    counted = {id(visit) for camera in cameras for visit, _person in camera.judged}
    return Report(group("", visits), cameras, [visit for visit in visits if id(visit) not in counted])
