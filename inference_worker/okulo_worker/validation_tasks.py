"""One task of a study or an adaptation, from lease to result. A worker takes one only when no job is due."""

import io
from dataclasses import asdict
from functools import lru_cache

from okulo.analysis import grading_models
from okulo.analysis.job_queue import MOST_ATTEMPTS
from okulo.common.file_headers import read_header
from okulo.common.wording import translatable
from okulo.pictures.damage import read_stored
from okulo.screening.models import Capture
from okulo.validation import adaptation_fit, results, studies
from okulo.validation.adaptations import last_layer_of
from okulo.validation.comparison import Comparison
from okulo.validation.models import Adaptation, Outcome, StudyFile, Task
from okulo.vault import store
from okulo.vault.envelope import UnopenableError
from okulo_vision.analyser import Analyser
from okulo_vision.bundle import Bundle
from okulo_vision.last_layer import UnknownHeadError, features_in
from okulo_vision.photo import UnreadableImageError


def do_task(task: Task) -> None:
    if task.file:
        _analyse_file(task, task.file)
    elif task.adaptation and task.capture:
        _measure_capture(task, task.adaptation, task.capture)
    elif task.adaptation:
        gave_up = task.attempts > MOST_ATTEMPTS
        comparison = Comparison(Outcome.FAILED, {}) if gave_up else adaptation_fit.fit_and_compare(task.adaptation)
        adaptation_fit.save_outcome(task, task.adaptation, comparison)


@lru_cache(maxsize=1)
def _analyser_and_trunk(grading_model: str) -> tuple[Analyser, str]:
    """Loads a model so that it gives its features too. One that can't be adapted can still be studied."""
    gate = Bundle.named("gate", "gate")
    try:
        layer = last_layer_of(grading_model)
    except UnknownHeadError:
        plain = Bundle(grading_models.manifest_of(grading_model), grading_models.weights_of(grading_model))
        return Analyser(gate, plain), ""
    return Analyser(gate, layer.tapped()), layer.trunk


def _measure(grading_model: str, content: bytes) -> results.Measurement:
    analyser, trunk = _analyser_and_trunk(grading_model)
    analysis = analyser.analyse_bytes(content)
    summary = analysis.summary() | {"bundle": grading_models.models_with(grading_model)}
    return results.Measurement(summary, trunk, features_in(analysis.scores))


def _analyse_file(task: Task, file: StudyFile) -> None:
    if task.attempts > MOST_ATTEMPTS:
        reason = translatable("The analysis failed several times, so the model has no opinion.")
        results.save_file_failure(task, file, reason)
        return
    content = _content_of(file)
    if content is None or not studies.can_analyse_more(file.study):
        results.ask_for_file_again(task, file)
        return
    try:
        found = _measure(file.study.grading_model, content)
    except UnreadableImageError as error:
        results.save_file_failure(task, file, str(error))
    else:
        results.save_file_result(task, file, found, asdict(read_header(io.BytesIO(content))))


def _content_of(file: StudyFile) -> bytes | None:
    """Opens a waiting file. Backups leave these out, so after a restore it is missing."""
    try:
        return store.get(file.stored_as)
    except FileNotFoundError, UnopenableError:
        return None


def _measure_capture(task: Task, adaptation: Adaptation, capture: Capture) -> None:
    image = read_stored(capture, "image") if task.attempts <= MOST_ATTEMPTS else None
    results.save_capture_result(task, capture, _measure(adaptation.base_model, image) if image else None)
