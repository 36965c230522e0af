"""One job, from lease to result. Each step can be repeated, so a worker may die at any point."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from okulo.analysis import grading_models, heartbeat, job_queue, results
from okulo.analysis.later_copies import copy_can_wait
from okulo.analysis.models import ANALYSIS_LANES, LESION_LANES, Job, TrialResult
from okulo.campaigns.time_zone import follow_time_zone
from okulo.clinical.model_results import ModelResult
from okulo.common.wording import translatable
from okulo.pictures.damage import read_stored
from okulo.screening.models import Capture
from okulo.validation import task_queue
from okulo.vault import keys, store
from okulo_vision import overlays
from okulo_vision.analyser import Analyser, Analysis
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode, page_count
from okulo_vision.field import Field
from okulo_vision.heap import keep_freed_memory
from okulo_vision.kept_image import anonymise, pack
from okulo_vision.lesion_map import map_lesions
from okulo_vision.photo import UnreadableImageError

LESION_MAP_WIDTH = 1280


def process_next() -> bool:
    """Does the next job that is due, or with none, a study's or an adaptation's task. Returns whether there was any."""
    follow_time_zone()
    heartbeat.beat(heartbeat.WORKER)
    job = job_queue.lease_next()
    if job is None:
        return _do_next_task()
    try:
        if job.retina:
            _make_later_copy(job, Field.from_json(job.retina))
        elif job.lane in ANALYSIS_LANES:
            _analyse_or_give_up(job)
        else:
            _do_extra(job)
    except store.StoreUnavailableError, keys.KeysMissingError:
        # Giving up would leave an image that no reader can see once the store is back.
        job_queue.forgive_attempt(job)
        raise
    return True


def _do_next_task() -> bool:
    task = task_queue.lease_next()
    if task is None:
        return False
    from okulo_worker.validation_tasks import do_task  # noqa: PLC0415 - most workers never need ONNX

    try:
        do_task(task)
    except store.StoreUnavailableError, keys.KeysMissingError:
        task_queue.forgive_attempt(task)
        raise
    return True


@lru_cache(maxsize=2)
def analyser_for(grading_model: str, threshold: float | None) -> Analyser:
    keep_freed_memory()
    return Analyser(
        Bundle.named("gate", "gate"),
        Bundle(grading_models.manifest_of(grading_model, threshold), grading_models.weights_of(grading_model)),
    )


def _analyse_or_give_up(job: Job) -> None:
    results.flag_repeats(job.capture)
    if hasattr(job.capture, "result") and not job.again:
        results.close_job(job)
        return
    if job.attempts > job_queue.MOST_ATTEMPTS:
        reason = translatable("The analysis failed several times, so the model has no opinion.")
        results.save_failure(job, reason)
        return
    try:
        _analyse(job)
    except UnreadableImageError as error:
        results.save_failure(job, str(error))


def _analyse(job: Job) -> None:
    holder = job.capture
    seconds = {"waiting": time.time() - job.created_at.timestamp()}
    with _timed(seconds, "opening"):
        data = read_stored(holder, "upload")
    if data is None:
        raise UnreadableImageError(translatable("The file as it was received is missing or damaged."))
    # The model says whether to keep it as a photograph or a scan. If it keeps failing, a reader needs one anyway.
    if job.attempts == job_queue.MOST_ATTEMPTS and not holder.image:
        for page, capture in results.captures_for_pages(holder, range(page_count(data))).items():
            results.keep_image(holder, capture, anonymise(data, pages=[page]))
    with _timed(seconds, "analysing"):
        analyses = analyser_for(job.campaign.grading_model, job.campaign.refer_threshold).analyse_pages(data)
    by_page = {analysis.pages[0]: analysis for analysis in analyses}
    captures = results.captures_for_pages(holder, list(by_page))
    first = analyses[0]
    if list(captures) == [0] and first.field and copy_can_wait(job, ModelResult.from_summary(first.summary())):
        uncopied = results.AnalysedPage(captures[0], first.summary(), _heat_map(first), image=None)
        results.save_result_before_copy(job, uncopied, first.field, seconds)
        return
    with _timed(seconds, "anonymising"):
        pages = [_with_image(capture, by_page[page], data) for page, capture in captures.items()]
    results.save_results(job, pages, seconds)


def _with_image(capture: Capture, analysis: Analysis, data: bytes) -> results.AnalysedPage:
    image = anonymise(data, analysis.field, is_scan=analysis.quality.modality == "oct", pages=analysis.pages)
    is_new = not hasattr(capture, "result") or read_stored(capture, "image") != image.content
    return results.AnalysedPage(capture, analysis.summary(), _heat_map(analysis), image, is_new)


def _heat_map(analysis: Analysis) -> bytes:
    return b"" if analysis.heat_map is None else overlays.heat_overlay(analysis.heat_map)


def _make_later_copy(job: Job, retina: Field) -> None:
    """If no copy can be made, the result stands, and a reader is shown that there is no image."""
    if job.attempts <= job_queue.MOST_ATTEMPTS and (data := read_stored(job.capture, "upload")):
        with suppress(UnreadableImageError):
            results.save_later_copy(job, anonymise(data, retina))
            return
    results.close_job(job)


def _do_extra(job: Job) -> None:
    if job.attempts <= job_queue.MOST_ATTEMPTS and (image := read_stored(job.capture, "image")):
        (_map_lesions if job.lane in LESION_LANES else _try_model)(job, image)
    results.close_job(job)


def _map_lesions(job: Job, image: bytes) -> None:
    found = map_lesions(decode(image, LESION_MAP_WIDTH).rgb)
    layers = pack(overlays.outline_overlay(kind, mask) for kind, mask in found.masks.items())
    results.save_lesion_map(job.capture, found.summary(), layers)


def _try_model(job: Job, image: bytes) -> None:
    summary = analyser_for(job.grading_model, None).analyse_bytes(image).summary()
    TrialResult.objects.get_or_create(
        capture=job.capture, grading_model=job.grading_model, defaults={"summary": summary}
    )


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 4)
