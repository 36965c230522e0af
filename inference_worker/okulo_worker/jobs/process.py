"""One job, from lease to result. Each step can be repeated, so a worker may die at any point."""

import io
import logging
from uuid import UUID

from django.conf import settings
from PIL import Image

from okulo.screening import jobs
from okulo.screening.models import Capture
from okulo.vault import store
from okulo_worker.vision.analyser import shared_analyser
from okulo_worker.vision.anonymise import anonymise
from okulo_worker.vision.photo import Pixels, UnreadableImageError

logger = logging.getLogger(__name__)


def process(capture_id: UUID) -> None:
    job = jobs.lease(capture_id)
    if job is None:
        return
    jobs.flag_repeats(job.capture)
    if hasattr(job.capture, "result"):
        logger.info("Capture %s already has its result.", capture_id)
    elif job.attempts > jobs.MOST_ATTEMPTS:
        jobs.save_failure(job.capture, "The analysis failed several times, so the model has no opinion.")
    else:
        try:
            _analyse(job.capture)
        except (store.StoreUnavailableError, FileNotFoundError):
            # Giving up would leave an image that no reader can see once the store is back.
            jobs.forgive_attempt(job)
            raise
    jobs.close(job)


def _analyse(capture: Capture) -> None:
    data = store.get(capture.upload)
    try:
        # First, so that a reader has an image even if the model then fails.
        if not capture.image:
            jobs.keep_image(capture, anonymise(data))
        analysis = shared_analyser(settings.GRADER).analyse_bytes(data)
    except UnreadableImageError as error:
        jobs.save_failure(capture, str(error))
    else:
        jobs.save_result(capture, analysis.summary(), None if analysis.heat_map is None else _png(analysis.heat_map))


def _png(heat_map: Pixels) -> bytes:
    overlay = Image.new("RGBA", heat_map.shape[::-1], (0, 229, 255))
    overlay.putalpha(Image.fromarray(heat_map))
    buffer = io.BytesIO()
    overlay.save(buffer, "PNG")
    return buffer.getvalue()
