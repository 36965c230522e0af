"""Stored files that are missing or won't open. Each is noted on its capture, so one bad file stops nothing else."""

import time
from typing import Literal
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet

from okulo.analysis.results import enqueue_again
from okulo.audit import log
from okulo.audit.models import Action
from okulo.screening.locks import lock_capture
from okulo.screening.models import Capture, Damage
from okulo.vault import store
from okulo.vault.envelope import UnopenableError

# The columns of a capture that name a stored file.
StoredFile = Literal["upload", "image"]
STORED_FILES: tuple[StoredFile, ...] = ("upload", "image")
CHECKED_AT_ONCE = 5
# The pause between rounds of the store grows with it, so that a small store is read often and a large one cheaply.
REST_SECONDS_A_CAPTURE = 120


def damaged_captures() -> QuerySet[Capture]:
    """Returns the captures of which a stored file was missing or damaged when it was last read."""
    return Capture.objects.exclude(upload_damage="", image_damage="")


def read_stored(capture: Capture, which: StoredFile) -> bytes | None:
    """Opens one of a capture's files, and notes its state. Returns None if there is none to be had."""
    name = getattr(capture, which)
    if not name:
        return None
    try:
        content = store.get(name)
    except FileNotFoundError:
        note_damage(capture, which, Damage.MISSING)
        return None
    except UnopenableError:
        note_damage(capture, which, Damage.DAMAGED)
        return None
    note_damage(capture, which, "")
    return content


def note_damage(capture: Capture, which: StoredFile, damage: str) -> None:
    """Records what is wrong with a file, or with "" that it is whole, unless it was since deleted on purpose."""
    column = f"{which}_damage"
    if getattr(capture, column) == damage:
        return
    with transaction.atomic():
        still_named = Capture.objects.filter(id=capture.id, **{which: getattr(capture, which)})
        if not still_named.update(**{column: damage}):
            return
        setattr(capture, column, damage)
        if damage:
            detail = f"capture {capture.id} {which} {damage}"
            log.record(Action.DAMAGE_FOUND, log.SYSTEM, capture.visit.campaign_id, capture.visit_id, detail)


def check_files(capture: Capture) -> list[str]:
    """Opens each of a capture's files. Returns a sentence for each one that is missing or damaged.

    A file that was lost before its analysis, and has since been put back, is analysed now.
    """
    was_never_opened = capture.upload_damage and not capture.image
    for which in STORED_FILES:
        read_stored(capture, which)
    if was_never_opened and not capture.upload_damage:
        with transaction.atomic():
            if (visit := lock_capture(capture)) and not visit.erased:
                enqueue_again(capture)
    found = {"file as received": capture.upload_damage, "image": capture.image_damage}
    return [f"The {what} of capture {capture.id} is {damage}." for what, damage in found.items() if damage]


class RollingCheck:
    """Reads through the store a little at a time, so that damage is found before anyone needs the image."""

    def __init__(self) -> None:
        # From anywhere, or a laptop that is switched off each evening would never reach the last captures.
        self._after = uuid4()
        self._began_at_first = False
        self._rest_until = 0.0

    def __call__(self) -> None:
        if time.monotonic() < self._rest_until:
            return
        batch = list(Capture.objects.filter(id__gt=self._after).order_by("id")[:CHECKED_AT_ONCE])
        for capture in batch:
            self._after = capture.id
            check_files(capture)
        if len(batch) < CHECKED_AT_ONCE:
            if self._began_at_first:
                self._rest_until = time.monotonic() + REST_SECONDS_A_CAPTURE * Capture.objects.count()
            self._after = UUID(int=0)
            self._began_at_first = True


check_next_batch = RollingCheck()
