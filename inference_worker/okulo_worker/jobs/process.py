"""One job, from lease to result. Each step can be repeated, so a worker may die at any point."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from okulo.screening import graders, job_queue, pulse, results
from okulo.screening.models import ANALYSIS_LANES, LESION_LANES, Job, TrialResult
from okulo.vault import store
from okulo.wording import translatable
from okulo_worker.vision import overlays
from okulo_worker.vision.analyser import Analyser
from okulo_worker.vision.bundle import Bundle
from okulo_worker.vision.decode import decode
from okulo_worker.vision.heap import keep_freed_memory
from okulo_worker.vision.kept_image import anonymise, pack
from okulo_worker.vision.lesion_map import map_lesions
from okulo_worker.vision.photo import UnreadableImageError

LESION_MAP_WIDTH = 1280


def process_next() -> bool:
    """Returns whether there was a job."""
    pulse.beat(pulse.WORKER)
    job = job_queue.lease_next()
    if job is None:
        return False
    try:
        (_analyse_or_give_up if job.lane in ANALYSIS_LANES else _do_extra)(job)
    except (store.StoreUnavailableError, FileNotFoundError):
        # Giving up would leave an image that no reader can see once the store is back.
        job_queue.forgive_attempt(job)
        raise
    return True


@lru_cache(maxsize=2)
def analyser_for(grader: str, threshold: float | None) -> Analyser:
    keep_freed_memory()
    return Analyser(
        Bundle.named("gate", "gate"), Bundle(graders.manifest_of(grader, threshold), graders.weights_of(grader))
    )


def _analyse_or_give_up(job: Job) -> None:
    results.flag_repeats(job.capture)
    if hasattr(job.capture, "result"):
        results.close(job)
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
    capture, seconds = job.capture, {"waiting": time.time() - job.created_at.timestamp()}
    with _timed(seconds, "opening"):
        data = store.get(capture.upload)
    # The model says whether to keep it as a photograph or a scan. If it keeps failing, a reader needs one anyway.
    if job.attempts == job_queue.MOST_ATTEMPTS and not capture.image:
        results.keep_image(capture, anonymise(data))
    with _timed(seconds, "analysing"):
        analysis = analyser_for(job.campaign.grader, job.campaign.refer_threshold).analyse_bytes(data)
    with _timed(seconds, "anonymising"):
        image = anonymise(data, analysis.field, is_scan=analysis.quality.modality == "oct")
    heat_map = b"" if analysis.heat_map is None else overlays.heat_overlay(analysis.heat_map)
    results.save_result(job, analysis.summary(), heat_map, image, seconds)


def _do_extra(job: Job) -> None:
    if job.attempts <= job_queue.MOST_ATTEMPTS and job.capture.image:
        (_map_lesions if job.lane in LESION_LANES else _try_grader)(job)
    results.close(job)


def _map_lesions(job: Job) -> None:
    found = map_lesions(decode(store.get(job.capture.image), LESION_MAP_WIDTH).rgb)
    layers = pack(overlays.outline_overlay(kind, mask) for kind, mask in found.masks.items())
    results.save_lesion_map(job.capture, found.summary(), layers)


def _try_grader(job: Job) -> None:
    summary = analyser_for(job.grader, None).analyse_bytes(store.get(job.capture.image)).summary()
    TrialResult.objects.get_or_create(capture=job.capture, grader=job.grader, defaults={"summary": summary})


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 4)
