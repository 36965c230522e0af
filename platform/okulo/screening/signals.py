"""How the apps that hold a visit's facts tell those above them: the job queue, and the grading workflow.

Each is sent with the person locked, and is received in the same transaction.
"""

from enum import Enum, auto

from django.dispatch import Signal

from okulo.screening.models import Visit


class Change(Enum):
    """What has changed in a visit."""

    # Nothing that a reader must see, such as the visit being finished.
    DETAILS = auto()
    # The pictures, or what is said of them, so that no earlier read stands.
    PICTURES = auto()
    # A picture that showed no retina was deleted. A final grade stands.
    STRAY_DELETED = auto()
    # Which eyes are absent or were skipped.
    MISSING_EYES = auto()


# Sent with `visit`.
visit_opened = Signal()
# Sent with `capture`, and `bulk` if it may wait behind live work.
capture_received = Signal()
# Sent with `visit` and `change`.
visit_changed = Signal()
# Sent with `visit`, and `before` and `after`, which each give the side of every capture by its id.
sides_changed = Signal()
# Sent with `bookings`, whose people are locked, once they have been made, moved or cancelled, or their day has changed.
# Each whose `must_be_told` is true has news for its person. Of any other, no unsent message is needed.
bookings_changed = Signal()


def announce_visit_change(visit: Visit, change: Change) -> None:
    """Has the visit's case brought up to date."""
    visit_changed.send(Visit, visit=visit, change=change)
