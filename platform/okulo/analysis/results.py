"""Storing what comes of a job. Each step takes the visit's lock, so none can undo an erasure or a deletion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid5

from django.db import transaction

from okulo.analysis.job_queue import enqueue
from okulo.analysis.later_copies import put_off_copy
from okulo.analysis.models import ANALYSIS_LANES, LESIONS_AFTER, Job, Lane, LesionMap, Result
from okulo.audit import log
from okulo.audit.models import Action
from okulo.clinical.model_results import Modality, ModelResult, Triage
from okulo.screening.locks import lock_capture, lock_visit
from okulo.screening.models import Capture, Visit
from okulo.screening.signals import Change, announce_visit_change
from okulo.vault import keys, store
from okulo_vision.field import Field
from okulo_vision.kept_image import KeptImage


@dataclass(frozen=True)
class AnalysedPage:
    """What the model made of one page of a file, and the copy that readers are to see."""

    capture: Capture
    summary: dict[str, Any]
    heat_map: bytes
    # None where the copy is left for later.
    image: KeptImage | None
    # False where an earlier analysis stored this very image.
    image_is_new: bool = True

    @cached_property
    def model_result(self) -> ModelResult:
        return ModelResult.from_summary(self.summary)


def enqueue_again(holder: Capture) -> bool:
    """Asks for a capture's file to be analysed afresh, unless it is waiting to be. Call with the visit locked."""
    analyses = holder.jobs.filter(lane__in=ANALYSIS_LANES)
    if analyses.exists():
        return False
    enqueue(holder, Lane.LIVE)
    analyses.update(again=True)
    return True


def captures_for_pages(holder: Capture, pages: Sequence[int]) -> dict[int, Capture]:
    """Gives each page of a file a capture. Until it has a result, the one that holds the file takes the first page.

    They are recorded before their images are written, so that a crash leaves no file that an erasure would miss.
    """
    if list(pages) == [holder.page]:
        return {holder.page: holder}
    with transaction.atomic():
        if not _lock_if_kept(holder):
            return {}
        if not holder.image or holder.page not in pages:
            holder.page = pages[0]
            holder.save(update_fields=["page"])
        holder.further_pages.filter(page=holder.page, image="", result=None).delete()
        return {page: holder if page == holder.page else _further_page(holder, page) for page in pages}


def _further_page(holder: Capture, page: int) -> Capture:
    about = {"visit": holder.visit, "eye": holder.eye, "page_of": holder, "page": page}
    return Capture.objects.get_or_create(id=uuid5(holder.id, f"page {page}"), defaults=about)[0]


def _lock_if_kept(capture: Capture) -> Visit | None:
    """Locks a capture's visit. Returns None if its file has been erased or deleted meanwhile."""
    visit = lock_capture(capture)
    is_kept = visit and not visit.erased and Capture.objects.filter(id=capture.id, upload=capture.upload).exists()
    return visit if is_kept else None


@transaction.atomic
def keep_image(holder: Capture, capture: Capture, image: KeptImage) -> None:
    """Stores a copy for readers of a page that has no result."""
    if _lock_if_kept(holder):
        _keep(capture, image, covered=False)


def _keep(capture: Capture, image: KeptImage, *, covered: bool) -> None:
    store.put(capture.image_name, image.content)
    capture.image = capture.image_name
    capture.slices = image.slices
    capture.image_damage = ""
    capture.covered = covered
    capture.save(update_fields=["image", "slices", "image_damage", "covered"])


@keys.one_key()
@transaction.atomic
def save_results(job: Job, pages: Sequence[AnalysedPage], seconds: Mapping[str, float]) -> None:
    """Stores the result and the image of each page of a job's file, and ends the job."""
    visit = _lock_if_kept(job.capture)
    if _end(job) and visit:
        _save_pages(job, visit, pages, seconds)


@keys.one_key()
@transaction.atomic
def save_result_before_copy(job: Job, page: AnalysedPage, retina: Field, seconds: Mapping[str, float]) -> None:
    """Stores the result of a file of one photograph, and keeps the job for the readers' copy."""
    visit = _lock_if_kept(job.capture)
    if not visit:
        _end(job)
    elif put_off_copy(job, retina.as_json()):
        _save_pages(job, visit, [page], seconds)


@transaction.atomic
def save_later_copy(job: Job, image: KeptImage) -> None:
    """Stores the readers' copy of a photograph that has its result, and ends the job."""
    capture = job.capture
    visit = _lock_if_kept(capture)
    # A doctor may have had it analysed again meanwhile, which makes a copy too.
    if _end(job) and visit and Capture.objects.filter(id=capture.id, image="").exists():
        _keep(capture, image, covered=False)
        _ask_for_lesion_map(capture, capture.result.model_result, Lane.BULK)
        announce_visit_change(visit, Change.PICTURES)


def _save_pages(job: Job, visit: Visit, pages: Sequence[AnalysedPage], seconds: Mapping[str, float]) -> None:
    changes = [_save_page(job, page, seconds) for page in pages]
    # A reader who graded this visit before now can't have seen a new image.
    announce_visit_change(visit, Change.PICTURES if any(changes) else Change.DETAILS)
    for page in pages:
        detail = f"capture {page.capture.id} {page.model_result.bundle}"
        log.record(Action.CAPTURE_ANALYSED, log.SYSTEM, visit.campaign_id, visit.id, detail)


def _save_page(job: Job, page: AnalysedPage, seconds: Mapping[str, float]) -> bool:
    """Stores one page's result. Returns whether there is something new for a reader to see."""
    capture = page.capture
    found = page.model_result
    earlier_triage = _forget_result(capture) if job.again else None
    if page.image and page.image_is_new:
        _keep(capture, page.image, covered=found.modality == Modality.OTHER)
    result = Result(capture=capture, bundle=found.bundle, summary=page.summary, seconds_by_stage=seconds)
    result.seal("heat_map", page.heat_map)
    result.save(force_insert=True)
    if page.image:
        _ask_for_lesion_map(capture, found, Lane(job.lane))
    return page.image_is_new or found.triage != earlier_triage


def _ask_for_lesion_map(capture: Capture, found: ModelResult, analysed_in: Lane) -> None:
    if found.photograph and (found.photograph.referable or found.photograph.stage or found.doubtful):
        enqueue(capture, LESIONS_AFTER[analysed_in])


def _forget_result(capture: Capture) -> Triage | None:
    """Deletes all that the models have said of a capture. Returns the triage that it had."""
    results = Result.objects.filter(capture=capture)
    earlier = results.only("summary").first()
    results.delete()
    LesionMap.objects.filter(capture=capture).delete()
    capture.trials.all().delete()
    return earlier.model_result.triage if earlier else None


@transaction.atomic
def save_failure(job: Job, reason: str) -> None:
    """Sends a file's pages to a reader with no opinion from the model. A result from an earlier analysis stands."""
    visit = _lock_if_kept(job.capture)
    if not _end(job) or not visit:
        return
    pages = [job.capture, *job.capture.further_pages.all()]
    Result.objects.filter(capture__in=pages, bundle="").update(error=reason)
    unanalysed = Capture.objects.filter(id__in=[page.id for page in pages], result=None)
    failures = [Result(capture=page, error=reason, summary={"triage": Triage.RETAKE}) for page in unanalysed]
    Result.objects.bulk_create(failures)
    announce_visit_change(visit, Change.PICTURES if failures else Change.DETAILS)
    log.record(Action.ANALYSIS_FAILED, log.SYSTEM, visit.campaign_id, visit.id, f"capture {job.capture_id}")


def _end(job: Job) -> bool:
    """Ends a job. Returns False if another worker has ended it or moved it on, so that there is one result."""
    return bool(Job.objects.filter(id=job.id, retina__isnull=job.retina is None).delete()[0])


@transaction.atomic
def save_lesion_map(capture: Capture, summary: dict[str, Any], layers: bytes) -> None:
    """Stores a lesion map, unless its photograph has been erased or deleted meanwhile."""
    if (visit := lock_capture(capture)) and not visit.erased:
        lesion_map = LesionMap(capture=capture, summary=summary)
        lesion_map.seal("layers", layers)
        lesion_map.save()


def flag_repeats(capture: Capture) -> None:
    """Flags a photograph that was also given for another eye or person, since somebody's eye was not screened."""
    same = Capture.objects.filter(image_digest=capture.image_digest, visit__campaign=capture.visit.campaign_id)
    if not capture.image_digest or not same.exclude(visit=capture.visit, eye=capture.eye).exists():
        return
    for visit in Visit.objects.filter(id__in=same.filter(repeated=False).values("visit")):
        with transaction.atomic():
            locked = lock_visit(visit)
            if same.filter(visit=visit, repeated=False).update(repeated=True):
                announce_visit_change(locked, Change.PICTURES)


@transaction.atomic
def close_job(job: Job) -> None:
    """Ends a job that has no result to store."""
    lock_capture(job.capture)
    _end(job)
