"""The visits, grades and pictures that go to a hospital with a referral."""

from dataclasses import dataclass

from okulo.accounts.models import User
from okulo.analysis.captures import captures_with_results, model_result_of, without_failed_attempts
from okulo.campaigns.protocols import protocol_of
from okulo.care.models import NextStep
from okulo.care.records import Chart, chart_of
from okulo.clinical.rules import decide
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import Case, Reading
from okulo.pictures.images import view_image
from okulo.screening.models import Capture, Visit


@dataclass(frozen=True)
class ReferredVisit:
    """A visit, as the hospital is shown it."""

    visit: Visit
    # None where nobody has read it, as when sudden loss of sight was referred at once.
    reading: Reading | None
    captures: list[Capture]

    @property
    def has_changed_sides(self) -> bool:
        return self.reading is not None and sides_have_moved(self.visit, self.reading)


def referred_visits(user: User, step: NextStep) -> list[ReferredVisit]:
    """Gives the visit that led to a step, then any others that were referred to the same hospital, newest first."""
    chart = chart_of(step.person)
    return [
        ReferredVisit(visit, grounds_of(chart, visit), without_failed_attempts(captures_with_results(visit)))
        for visit in _visits(user, step, chart)
    ]


def open_referred_image(user: User, capture: Capture, index: int = 0) -> bytes:
    """Gives a picture of a referred visit to someone who may see the referral, and records the view."""
    step = NextStep.objects.visible_to(user).filter(person=capture.visit.person_id).first()
    if step is None or capture.visit not in _visits(user, step, chart_of(step.person)):
        raise RefusedError(Refusal.not_found)
    return view_image(user, capture, index)


def telling_slice(capture: Capture) -> int:
    """Gives the slice of a volume that shows most, and 0 for a photograph."""
    result = model_result_of(capture)
    return result.scan.slice if result and result.scan else 0


def _visits(user: User, step: NextStep, chart: Chart) -> list[Visit]:
    if not (step.is_referral or step.facility_id):
        return []
    blind = set(Case.objects.blind_to(user).filter(visit__in=list(chart.visits)).values_list("visit", flat=True))
    newest_first = sorted(chart.visits.values(), key=lambda each: each.captured_at, reverse=True)
    visits = [each for each in newest_first if each.id not in blind]
    referred = [each for each in visits if _was_referred_to(each, step)]
    referred.sort(key=lambda each: each.id != step.visit_id)
    # A referral that a doctor chose has no visit of its own.
    return referred or [each for each in visits if not each.case.unread][:1]


def _was_referred_to(visit: Visit, step: NextStep) -> bool:
    return hasattr(visit, "step") and visit.step.is_referral and visit.step.facility_id == step.facility_id


def sides_have_moved(visit: Visit, reading: Reading) -> bool:
    """Says whether a picture was moved to the other eye after a reading, which may then name the wrong one."""
    return bool(visit.case.revisions_by_sides) and reading.revision != visit.case.revision


def grounds_of(chart: Chart, visit: Visit) -> Reading | None:
    """Finds the standing read that a visit's step rests on. In a dispute, it may not be the newest."""
    circumstances = chart.plan().circumstances[visit.id]
    ground = visit.step.ground if hasattr(visit, "step") else None

    def suits(reading: Reading) -> tuple[bool, bool]:
        protocol = protocol_of(visit.campaign_id, reading.protocol_version)
        return decide(reading.findings(), circumstances, protocol).reason == ground, hasattr(reading, "final")

    standing = [each for each in chart.readings[visit.id] if not hasattr(each, "amendment")]
    return max(reversed(standing), key=suits, default=None)
