"""Moves to a new sealing key while everything goes on running."""

from collections.abc import Iterator

from django.db import transaction

from okulo.analysis.models import InstalledModel
from okulo.audit import log
from okulo.audit.models import Action
from okulo.ops.stored import describe_damaged_model, describe_damaged_value, in_batches, sealed_values
from okulo.pictures import damage
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture
from okulo.vault import keys, store
from okulo.vault.envelope import UnopenableError
from okulo.vault.sealed_columns import PREFIX, HasSealedColumns


@transaction.atomic
def rotate() -> str:
    """Seals to a new key from now on, and returns its id."""
    key_id = keys.add_sealing_key()
    log.record(Action.KEY_ROTATED, log.SYSTEM, subject=key_id)
    return key_id


def reseal() -> Iterator[str | None]:
    """Seals all that is stored to the newest key. Yields None for each thing, or a sentence if it is damaged."""
    for row, name in sealed_values():
        yield _reseal_value(row, name)
    for capture in in_batches(Capture.objects.select_related("visit")):
        yield from _reseal_files(capture)
        yield None
    for grading_model in InstalledModel.objects.all():
        yield _reseal_weights(grading_model)


def _reseal_value(row: HasSealedColumns, name: str) -> str | None:
    column = PREFIX + name
    unchanged = type(row)._default_manager.filter(pk=row.pk, **{column: bytes(getattr(row, column))})
    try:
        row.seal(name, row.unseal(name))
    except UnopenableError:
        return describe_damaged_value(row, name)
    unchanged.update(**{column: getattr(row, column)})
    return None


@transaction.atomic
def _reseal_files(listed: Capture) -> list[str]:
    # Or a file that is being erased could be written back.
    lock_visit(listed.visit)
    capture = Capture.objects.filter(id=listed.id).first()
    if capture is None:
        return []
    all_whole = True
    for which in damage.STORED_FILES:
        content = damage.read_stored(capture, which)
        if content is not None:
            store.put(getattr(capture, which), content)
        elif getattr(capture, which):
            all_whole = False
    return [] if all_whole else damage.check_files(capture)


def _reseal_weights(grading_model: InstalledModel) -> str | None:
    if problem := store.problem_with(grading_model.weights_name):
        return describe_damaged_model(grading_model.bundle, problem)
    store.put(grading_model.weights_name, store.get(grading_model.weights_name))
    return None
