"""Stored files that are missing or won't open. Each is noted on its capture, so one bad file stops nothing else."""

from typing import Literal

from django.db import transaction
from django.db.models import QuerySet

from okulo.audit import log
from okulo.audit.models import Action
from okulo.screening.models import Capture, Damage
from okulo.vault import store
from okulo.vault.envelope import UnopenableError

# The columns of a capture that name a stored file.
StoredFile = Literal["upload", "image"]
STORED_FILES: tuple[StoredFile, ...] = ("upload", "image")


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
    """Opens each of a capture's files. Returns a sentence for each one that is missing or damaged."""
    for which in STORED_FILES:
        read_stored(capture, which)
    found = {"file as received": capture.upload_damage, "image": capture.image_damage}
    return [f"The {what} of capture {capture.id} is {damage}." for what, damage in found.items() if damage]
