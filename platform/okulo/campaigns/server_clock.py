"""Whether the server's clock can be trusted.

Each reading is compared with the one before. A long gap looks just like a jump ahead, so both put the clock in doubt,
until it comes back or an administrator confirms the date.
"""

from datetime import date, datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require_anywhere
from okulo.common.errors import Refusal, RefusedError
from okulo.vault.models import ClockCorrection, ClockState

# A laptop may be off for a holiday, or between weekly clinics.
LONGEST_GAP = timedelta(days=10)
# Clocks that differ by less than this agree, since hosts drift and are set right.
TOLERANCE = timedelta(hours=1)
SAVED_EVERY = timedelta(minutes=1)


def is_trusted() -> bool:
    """Says whether work that can't be undone may go by the clock. It reads the clock, so no jump is missed."""
    return not observe().offset and not ClockCorrection.objects.exists()


def observe() -> ClockState:
    """Reads the clock, and records any jump since the last reading."""
    state = ClockState.objects.first()
    if state and abs(timezone.now() - state.seen_at) < SAVED_EVERY:
        return state
    with transaction.atomic():
        return _observe_with_lock()


def best_estimate(now: datetime, device_now: datetime | None) -> datetime:
    """Gives the present time, by a sender's clock where that is likelier to be right than the server's."""
    offset = observe().offset
    if not offset:
        return now
    without_jumps = now - offset
    possible = [each for each in (now, device_now) if each and each > without_jumps - TOLERANCE]
    return min(possible, default=without_jumps)


@transaction.atomic
def confirm(administrator: User, today: date) -> None:
    """Trusts the clock again, if it shows the date that the administrator gives."""
    require_anywhere(administrator, Ability.administer)
    state = _observe_with_lock()
    # The administrator may be in another time zone than the server's.
    if abs(today - timezone.localdate(state.seen_at)) > timedelta(days=1):
        raise RefusedError(Refusal.invalid, _("The server shows another date. Set its clock right first."))
    if not state.offset:
        return
    if state.offset < timedelta(0):
        _note_correction(state.seen_at, state.seen_at - state.offset, state.offset)
    state.offset = timedelta(0)
    state.save()
    log.record(Action.CLOCK_CONFIRMED, administrator, detail=today.isoformat())


def _observe_with_lock() -> ClockState:
    newest = Event.objects.order_by("number").last()
    last_event = newest.number if newest else 0
    first_reading = {"seen_at": newest.at if newest else timezone.now(), "last_event": last_event}
    state, _created = ClockState.objects.select_for_update().get_or_create(id=1, defaults=first_reading)
    now = timezone.now()
    # A clock that is behind is expected to be set forward, by however little.
    longest_step = TOLERANCE if state.offset < timedelta(0) else LONGEST_GAP
    if not -TOLERANCE <= now - state.seen_at <= longest_step:
        _note_jump(state, now)
    state.seen_at = now
    state.last_event = last_event
    state.save()
    return state


def _note_jump(state: ClockState, now: datetime) -> None:
    step = now - state.seen_at
    before = state.offset
    after = before + step
    if not before:
        state.earliest_shown = now
        state.last_trusted_event = state.last_event
    state.earliest_shown = min(state.earliest_shown or now, now)
    if before and after >= -TOLERANCE:
        if step < timedelta(0):
            _note_correction(now, state.seen_at, step)
        elif before < timedelta(0):
            _note_correction(state.earliest_shown - SAVED_EVERY, state.seen_at, step, state.last_trusted_event)
    has_returned = -TOLERANCE <= after <= LONGEST_GAP
    state.offset = timedelta(0) if has_returned else after
    state.returned_at = now if has_returned else None
    state.jumped_from = state.seen_at
    state.jumped_to = now
    detail = f"from {state.seen_at.isoformat(timespec='minutes')} to {now.isoformat(timespec='minutes')}"
    log.record(Action.CLOCK_JUMPED, log.SYSTEM, detail=detail)


def _note_correction(starts_at: datetime, last_seen: datetime, shift: timedelta, last_trusted_event: int = 0) -> None:
    ClockCorrection.objects.create(
        starts_at=starts_at, ends_at=last_seen + TOLERANCE, shift=shift, last_trusted_event=last_trusted_event
    )
