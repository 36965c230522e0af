"""Runs the campaign's models on each new photograph, on this computer, so that a verdict needs no connection."""

import io
import logging
from contextlib import suppress

from PIL import Image

from okulo.common.wording import translatable
from okulo.station.campaign import Campaign
from okulo.station.outbox import Check, Outbox, Photo
from okulo.station.weights import Weights
from okulo_vision.analyser import Analyser
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode
from okulo_vision.manifest import Manifest, pipeline_id
from okulo_vision.photo import UnreadableImageError

logger = logging.getLogger(__name__)

# A file that brings the whole program down must not do so at every start.
MOST_TRIES = 3
THUMBNAIL_SIZE = 192
NOT_CHECKED = translatable("The server will check this image.")


class Checker:
    """Checks photographs one at a time. One thread uses it."""

    def __init__(self, outbox: Outbox, campaign: Campaign, weights: Weights) -> None:
        self._weights = weights
        self._outbox = outbox
        self._campaign = campaign
        self._analyser: Analyser | None = None

    def check_next(self) -> bool:
        """Checks the newest photograph that waits, since its person is the one in the room. Says if there was one."""
        analyser = self._load_models()
        waiting = [each for each in self._outbox.photos.all() if each.awaits_check]
        if not waiting:
            return False
        photo = max(waiting, key=lambda each: each.arrived_at)
        self._outbox.photos.update(photo.id, checks_begun=photo.checks_begun + 1)
        self._check(analyser, photo)
        self._outbox.release(photo.id)
        return True

    def _load_models(self) -> Analyser:
        device = self._campaign.known.device
        models = self._weights.usable(device.models if device else None)
        if self._analyser is None or self._analyser.id != pipeline_id(models.gate, models.grader):
            self._analyser = Analyser(self._load(models.gate), self._load(models.grader))
        return self._analyser

    def _load(self, manifest: Manifest) -> Bundle:
        return Bundle(manifest, self._weights.file_of(manifest).read_bytes())

    def _check(self, analyser: Analyser, photo: Photo) -> None:
        thresholds = analyser.grading_model.manifest.thresholds
        threshold = self._campaign.threshold(photo.camera, analyser.grading_model.manifest)
        content = b""
        # As the server stores a failed analysis. It counts as a poor picture of its eye.
        pages = [{"triage": "retake"}]
        error = NOT_CHECKED
        try:
            if photo.checks_begun < MOST_TRIES:
                content = self._outbox.content(photo.id)
                pages = [each.summary() for each in analyser.analyse_pages(content)]
                error = ""
        except UnreadableImageError as unreadable:
            error = str(unreadable)
        except Exception:
            logger.exception("A photograph could not be checked here. It is sent all the same.")
        self._outbox.photos.update(photo.id, check=Check(pages, thresholds, threshold, error))
        # After the verdict, which must not wait for it. A picture with no retina may be a face, and gets none.
        if pages[0].get("modality") == "fundus":
            with suppress(UnreadableImageError):
                self._outbox.photos.update(photo.id, thumbnail=_thumbnail(content))


def _thumbnail(content: bytes) -> bytes:
    image = Image.fromarray(decode(content, at_least=THUMBNAIL_SIZE).rgb)
    image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
    encoded = io.BytesIO()
    image.save(encoded, "JPEG")
    return encoded.getvalue()
