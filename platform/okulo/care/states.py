"""The steps of a referral, retake or recall, and which may follow which."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.care.rules import REFERRALS


class Status(models.TextChoices):
    CREATED = "created", _("Created")
    SENT = "sent", _("Sent")
    BOOKED = "booked", _("Booked")
    MISSED = "missed", _("Missed")
    ATTENDED = "attended", _("Attended")


class Outcome(models.TextChoices):
    TREATED = "treated", _("Seen and treated")
    MONITORED = "monitored", _("Seen, and kept under the hospital's care")
    SEEN = "seen", _("Seen and discharged")
    DECLINED = "declined", _("Declined")
    UNREACHABLE = "unreachable", _("Could not be reached")
    MOVED_OR_DIED = "moved_or_died", _("Moved away or died")
    SCREENED_AGAIN = "screened_again", _("Screened again")
    SUPERSEDED = "superseded", _("Replaced by a later reading")
    ERASED = "erased", _("Consent withdrawn, or data erased")


AFTER_ATTENDING = (Outcome.TREATED, Outcome.MONITORED, Outcome.SEEN)
NEED_A_REASON = (Outcome.DECLINED, Outcome.UNREACHABLE, Outcome.MOVED_OR_DIED)
# Nobody is looking after these people, so the programme calls them back.
RETURN_TO_PROGRAMME = (Outcome.SEEN, Outcome.DECLINED, Outcome.UNREACHABLE)
_NEXT = {
    Status.CREATED: (Status.SENT, Status.BOOKED, Status.ATTENDED),
    Status.SENT: (Status.BOOKED, Status.ATTENDED),
    Status.BOOKED: (Status.ATTENDED, Status.MISSED, Status.BOOKED),
    Status.MISSED: (Status.BOOKED, Status.ATTENDED),
}


def next_steps(kind: str, status: str) -> tuple[Status | Outcome, ...]:
    """What a person may record. A retake or recall is otherwise closed by the next visit."""
    if kind not in REFERRALS:
        return NEED_A_REASON
    return AFTER_ATTENDING if status == Status.ATTENDED else _NEXT[Status(status)] + NEED_A_REASON
