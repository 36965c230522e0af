"""Moves to new keys while everything goes on running."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from okulo.analysis.models import InstalledModel
from okulo.audit import log
from okulo.audit.models import Action
from okulo.backups.models import Plan
from okulo.common.errors import OperatorError
from okulo.exchange.roster.turns import LAPSES_AFTER
from okulo.ops.stored import describe_damaged_model, describe_damaged_value, in_batches, sealed_values
from okulo.people import search_key
from okulo.people.models import ImportTurn
from okulo.pictures import damage
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture
from okulo.vault import keys, store
from okulo.vault.envelope import UnopenableError
from okulo.vault.models import RotationRequest
from okulo.vault.sealed_columns import PREFIX, HasSealedColumns
from okulo.vault.stored_names import stored_name_columns


@transaction.atomic
def rotate() -> str:
    """Seals, and signs the audit log, with a new key from now on. Returns its id."""
    key_id = keys.add_sealing_key()
    log.record(Action.KEY_ROTATED, log.SYSTEM, subject=key_id)
    log.rotate_key(key_id)
    # Earlier backups lack the new key, and so can't open what phones seal from now on.
    Plan.objects.update(is_asked_for=True)
    return key_id


@transaction.atomic
def ask() -> None:
    """Notes that all keys are to be replaced, so that the server finishes the work if this process is stopped."""
    RotationRequest.objects.all().delete()
    RotationRequest.objects.create()


@transaction.atomic
def begin_as_asked() -> str | None:
    """Brings in a new key for sealing, the audit log and search, if a request awaits one. Returns its id."""
    if not RotationRequest.objects.filter(has_begun=False).update(has_begun=True):
        return None
    # An import works out its digests long before it stores them.
    if ImportTurn.objects.filter(renewed_at__gt=timezone.now() - LAPSES_AFTER).exists():
        raise OperatorError("An import is running. The server will replace the keys when it has finished.")
    key_id = rotate()
    search_key.begin_move(key_id)
    log.record(Action.SEARCH_KEY_ROTATED, log.SYSTEM, subject=key_id)
    return key_id


def finish_as_asked() -> Iterator[str | None]:
    """Moves the search digests and then all that is stored to the new key. It yields as `reseal` does."""
    yield from search_key.finish_move()
    begun = RotationRequest.objects.filter(has_begun=True)
    if begun.exists():
        yield from reseal()
        begun.delete()


def reseal() -> Iterator[str | None]:
    """Seals all that is stored to the newest key. Yields None for each thing, or a sentence if it is damaged."""
    for row, name in sealed_values():
        yield _reseal_value(row, name)
    for capture in in_batches(Capture.objects.select_related("visit")):
        yield from _reseal_files(capture)
        yield None
    for grading_model in InstalledModel.objects.all():
        yield _reseal_weights(grading_model)
    for model, column in stored_name_columns():
        if model is not Capture:
            naming = model._default_manager.exclude(**{column: ""})
            for row in in_batches(naming.only(column)):
                yield _reseal_file(naming.filter(pk=row.pk), column)


@transaction.atomic
def _reseal_file(row: QuerySet[Model], column: str) -> str | None:
    # The row is locked, or a file that is being deleted could be written back.
    for name in row.select_for_update().values_list(column, flat=True):
        if problem := store.problem_with(name):
            return f"The stored file {name} is {problem}."
        store.put(name, store.get(name))
    return None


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
