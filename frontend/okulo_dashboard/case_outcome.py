"""What a reader is told of a case that she has read: the person's next step, and who reads next."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, may
from okulo.care.models import Decided, NextStep, VisitStep
from okulo.clinical.steps import Kind
from okulo.grading import opinions, queue
from okulo.grading.models import AwaitedRead, Case
from okulo.screening.models import Visit


@dataclass(frozen=True)
class Outcome:
    """The parts of the line that `decision.html` writes."""

    step: Decided | None = None
    # Words that go before the step, where it is not simply this visit's final result.
    standing: str = ""
    # The sentence that follows, about what is still to be read.
    awaited: str = ""
    may_open_step: bool = False


def outcome_of(reader: User, visit: Visit) -> Outcome:
    """Tells a reader as much as she may know of what happens to the person next."""
    awaited = _who_reads_next(reader, visit)
    step = NextStep.objects.filter(person=visit.person_id).first()
    if step is None or not opinions.may_see_readings(reader, visit):
        return Outcome(awaited=awaited)
    if step.kind == Kind.AWAITING_GRADE or _is_hidden(reader, step):
        if visit.case.unread:
            return Outcome(awaited=awaited)
        own = VisitStep.objects.filter(visit=visit).first()
        return Outcome(own, _("By this visit alone:"), _("Another visit of this person is still to be graded."))
    return Outcome(step, _standing_of(step, visit), awaited, may(reader, Ability.follow_up, visit.campaign_id))


def _is_hidden(reader: User, step: NextStep) -> bool:
    """Says whether a step rests on a colleague's read of a visit that this reader may yet read blind."""
    return step.provisional and Case.objects.blind_to(reader).filter(visit=step.visit_id).exists()


def _standing_of(step: NextStep, visit: Visit) -> str:
    if step.visit_id != visit.id:
        if step.is_referral:
            return _("A referral from elsewhere in this person's record still stands:")
        return _("By the rest of this person's record:")
    if step.is_referral and not _is_called_for_by_last_read(step, visit):
        return _("A referral from an earlier read still stands:")
    return _("Provisional:") if visit.case.unread else ""


def _is_called_for_by_last_read(step: NextStep, visit: Visit) -> bool:
    last = visit.readings.prefetch_related("eyes").last()
    # A referral for anything but disease can come from the rest of the record, which one read knows nothing of.
    return last is None or not step.ground.is_referable_disease or last.decision.kind.rank <= Kind(step.kind).rank


def _who_reads_next(reader: User, visit: Visit) -> str:
    if not visit.case.unread:
        return ""
    if visit.case.awaited_read == AwaitedRead.FIRST:
        return _("This visit has changed, so it will be read again.")
    if queue.may_read(reader, visit):
        return _("Nobody else is left to settle this case, so it is back in your queue.")
    if Case.objects.without_reader().filter(visit=visit).exists():
        return _("This case needs an ophthalmologist, and the campaign has none. Tell an administrator.")
    if visit.case.awaited_read == AwaitedRead.ADJUDICATION:
        return _("The reads differ, so an ophthalmologist will adjudicate.")
    if visit.case.awaited_read == AwaitedRead.DOCTOR:
        return _("An ophthalmologist will read this case next.")
    return _("Another reader will see this case.")
