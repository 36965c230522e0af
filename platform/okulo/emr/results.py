"""A visit's final result, loaded once for FHIR, the PDF and every kind of message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.utils.translation import gettext as _

from okulo.care.models import NextStep, VisitStep
from okulo.emr.models import Report
from okulo.emr.orders import Order, orders_of
from okulo.grading.models import EyeGrade, FinalGrade
from okulo.letters.to_clinicians import grade_in_words
from okulo.screening.models import BOTH_EYES, Eye, Visit


@dataclass(frozen=True)
class Result:
    """A final grade, what it led to, and the orders that it answers."""

    final: FinalGrade
    orders: Sequence[Order]

    @property
    def visit(self) -> Visit:
        return self.final.visit

    @property
    def step(self) -> VisitStep | None:
        return getattr(self.visit, "step", None)

    @property
    def grades(self) -> dict[str, EyeGrade]:
        return {grade.eye: grade for grade in self.final.reading.eyes.all()}

    @property
    def eyes_in_words(self) -> dict[Eye, str]:
        """Says what was found in each eye. One that was not seen is never left out, or it might be taken for well."""
        said = {
            eye: _("The eye is absent") if eye in self.visit.absent_eyes else _("Not photographed") for eye in BOTH_EYES
        }
        return said | {Eye(eye): "; ".join(grade_in_words(grade)) for eye, grade in self.grades.items()}

    @property
    def conclusion(self) -> str:
        """Says what the visit led to, and that a referral from another visit still stands."""
        sentences = [_step_in_words(self.step)] if self.step else []
        present = self.visit.person.next_step
        if present.is_for_hospital and not present.provisional and present.visit_id != self.visit.id:
            sentences.append(_("The patient's next step is now: %(step)s") % {"step": _step_in_words(present)})
        return " ".join([*sentences, f"{self.final.get_basis_display()}."])


def _step_in_words(step: VisitStep | NextStep) -> str:
    words = {"kind": step.get_kind_display(), "date": step.due_on, "reason": step.get_reason_display()}
    return _("%(kind)s, due by %(date)s: %(reason)s.") % words


def results_of(reports: Iterable[Report]) -> dict[UUID, Result]:
    """Gives the result of each report that has one, by its id, in a few queries."""
    issued = [report for report in reports if report.is_issued]
    finals = FinalGrade.objects.filter(visit__in=[report.id for report in issued]).standing()
    finals = finals.select_related("reading", "visit__step", "visit__person__next_step").prefetch_related(
        "reading__eyes"
    )
    answered = defaultdict(list)
    for order in orders_of({report.person_id for report in issued}):
        answered[order.report_id].append(order)
    results = {}
    for final in finals:
        final.reading.visit = final.visit
        results[final.visit_id] = Result(final, answered[final.visit_id])
    return results
