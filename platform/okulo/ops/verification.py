"""Opens all that is sealed, to find what is missing or damaged.

A check yields a sentence for each thing that is, and None for each that is whole.
"""

from collections.abc import Iterator

from okulo.analysis.models import InstalledModel
from okulo.ops.stored import describe_damaged_model, describe_damaged_value, in_batches, sealed_values
from okulo.pictures import damage
from okulo.screening.models import Capture
from okulo.vault import store
from okulo.vault.envelope import UnopenableError


def check_captures() -> Iterator[str | None]:
    for capture in in_batches(Capture.objects.all()):
        yield "\n".join(damage.check_files(capture)) or None


def check_sealed_values() -> Iterator[str | None]:
    for row, name in sealed_values():
        try:
            row.unseal(name)
        except UnopenableError:
            yield describe_damaged_value(row, name)
        else:
            yield None


def check_models() -> Iterator[str | None]:
    for grading_model in InstalledModel.objects.all():
        problem = store.problem_with(grading_model.weights_name)
        yield describe_damaged_model(grading_model.bundle, problem) if problem else None
