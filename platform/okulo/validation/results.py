"""Storing what a worker made of a task's picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import transaction

from okulo.clinical.model_results import Triage
from okulo.screening.locks import lock_capture
from okulo.screening.models import Capture
from okulo.validation import studies, task_queue
from okulo.validation.models import CaptureFeatures, Measured, Progress, StudyFile, Task
from okulo.vault import store


@dataclass(frozen=True)
class Measurement:
    """Holds the model's result for one picture, and its features where it is a photograph of a retina."""

    summary: Mapping[str, Any]
    trunk: str = ""
    features: np.ndarray | None = None

    def write_to(self, row: Measured) -> None:
        has_features = self.features is not None and len(self.features) > 0
        row.summary = self.summary
        row.trunk = self.trunk if has_features else ""
        row.seal("features", np.asarray(self.features, "<f4").tobytes() if has_features else b"")


@transaction.atomic
def save_file_result(task: Task, file: StudyFile, found: Measurement, tags: Mapping[str, Any], error: str = "") -> None:
    """Stores a file's result and what its tags say, and deletes its content."""
    if studies.lock_study(file.study) and task_queue.end(task):
        store.delete_after_commit([file.stored_as])
        found.write_to(file)
        file.seal_json("about", {"path": file.unseal_json("about")["path"], "tags": tags})
        file.progress = Progress.ANALYSED
        file.stored_as = ""
        file.error = error
        # Two empty files are not copies of one photograph.
        file.content_digest = "" if error else file.content_digest
        file.save()


def save_file_failure(task: Task, file: StudyFile, error: str) -> None:
    """Notes that a file can't be analysed. As in screening, that makes it ungradable."""
    save_file_result(task, file, Measurement({"triage": Triage.RETAKE}), {}, error)


@transaction.atomic
def ask_for_file_again(task: Task, file: StudyFile) -> None:
    if studies.lock_study(file.study) and task_queue.end(task):
        studies.expect_again(StudyFile.objects.filter(id=file.id))


@transaction.atomic
def save_capture_result(task: Task, capture: Capture, found: Measurement | None) -> None:
    """Stores a capture's features, unless it has been erased or deleted meanwhile."""
    visit = lock_capture(capture)
    if task_queue.end(task) and found and task.adaptation and visit and not visit.erased:
        row = CaptureFeatures(adaptation=task.adaptation, capture=capture)
        found.write_to(row)
        row.save()
