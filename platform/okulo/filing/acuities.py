"""Keeps an acuity with the pictures that it was sent with. Call each with everyone concerned locked."""

from collections.abc import Sequence

from django.db.models import QuerySet

from okulo.filing.incoming import IncomingFile
from okulo.screening.models import Capture, Visit

ACUITY_FIELDS = ("acuity_right", "acuity_left", "pinhole_right", "pinhole_left")


def note_sent(capture: Capture, file: IncomingFile) -> None:
    """Notes the acuities that a file brought. Those of a person whom the sender chose are that person's own."""
    sent = {name: value for name, value in file.claim.context.items() if name in ACUITY_FIELDS}
    if sent and not (file.claim.person or file.claim.visit):
        stored = Capture.objects.filter(id=capture.id)
        stored.update(sent_acuities=_sent_with(stored) | sent)


def carry(pictures: Sequence[Capture], source: Visit, target: Visit) -> None:
    """Moves the acuities that only some departing pictures brought. It overrules none that the target has."""
    ids = [each.id for each in pictures]
    staying = _sent_with(source.captures.exclude(id__in=ids))
    brought = _sent_with(source.captures.filter(id__in=ids))
    leaving = {name: value for name, value in brought.items() if staying.get(name) != value}
    if not leaving:
        return
    kept = {name: value for name, value in source.context.items() if (name, value) not in leaving.items()}
    source.context = {name: value for name, value in staying.items() if name in source.context} | kept
    source.save(update_fields=["context"])
    target.context = leaving | target.context
    target.save(update_fields=["context"])


def _sent_with(captures: QuerySet[Capture]) -> dict[str, object]:
    each_sent = captures.values_list("sent_acuities", flat=True)
    return {name: value for sent in each_sent if sent for name, value in sent.items()}
