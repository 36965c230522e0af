"""Opening all that is sealed, to find what is missing or damaged.

A check yields a sentence for each thing that is, and None for each that is whole.
"""

from collections.abc import Iterator

from okulo.project.stored import describe_damaged_model, describe_damaged_value, in_batches, sealed_values
from okulo.screening import damage
from okulo.screening.models import Capture, InstalledGrader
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
    for grader in InstalledGrader.objects.all():
        problem = store.problem_with(grader.weights_name)
        yield describe_damaged_model(grader.bundle, problem) if problem else None
