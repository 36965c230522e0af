"""Lets one import at a time work on a campaign, since two at once would each add the people whom they share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.campaigns.models import Campaign
from okulo.common.errors import OperatorError
from okulo.people.models import ImportTurn

# An import that has been silent for this long has died.
LAPSES_AFTER = timedelta(seconds=30)


class BusyError(OperatorError):
    """Raised while another import has the turn."""

    def __init__(self) -> None:
        super().__init__(_("Another import is running. Try again when it has finished."))


@contextmanager
def turn_to_import(campaign: Campaign) -> Iterator[Callable[[], None]]:
    """Takes the turn, and gives a function that renews it. Call that first in each transaction that writes."""
    holder = uuid4()
    now = timezone.now()
    turns = ImportTurn.objects.filter(campaign=campaign)
    with transaction.atomic():
        turns.exclude(renewed_at__range=(now - LAPSES_AFTER, now + LAPSES_AFTER)).delete()
        if not turns.get_or_create(campaign=campaign, defaults={"holder": holder, "renewed_at": now})[1]:
            raise BusyError

    def renew() -> None:
        if not turns.filter(holder=holder).update(renewed_at=timezone.now()):
            raise BusyError

    try:
        yield renew
    finally:
        turns.filter(holder=holder).delete()
