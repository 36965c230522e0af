"""Where a person stands with the programme. It is read from their record, and never set by hand."""

from okulo.clinical.labelled import Labelled
from okulo.clinical.next_step import Plan
from okulo.clinical.record import HOSPITAL_REPORTS, Happening, Record, Screening
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable


class PersonStatus(Labelled):
    """A person's status on the register. The last four have the values of the departures that give them."""

    ACTIVE = "active", translatable("Active")
    HOSPITAL_CARE = "hospital_care", translatable("Under hospital care")
    DECLINED = "declined", translatable("Declined")
    MOVED = "moved", translatable("Moved away")
    DIED = "died", translatable("Died")
    MOVED_OR_DIED = "moved_or_died", translatable("Moved away or died")
    WITHDRAWN = "erased", translatable("Consent withdrawn, or data erased")


# Each of these shows that someone who declined is taking part again.
TAKING_PART = (Happening.REACHED, Happening.BOOKED, Happening.ATTENDED, Happening.RETURNED, *HOSPITAL_REPORTS)


def status_of(record: Record, plan: Plan) -> PersonStatus:
    """Gives a person's status. Someone who declined keeps their next step, and is tried again."""
    if plan.step is None:
        return PersonStatus(plan.departure or Happening.WITHDRAWN)
    for fact in reversed(record.timeline()):
        if isinstance(fact, Screening) or fact.what in TAKING_PART:
            break
        if fact.what == Happening.REFUSED:
            return PersonStatus.DECLINED
    return PersonStatus.HOSPITAL_CARE if plan.step.decision.kind == Kind.HOSPITAL_CARE else PersonStatus.ACTIVE
