"""A de-identified data set of graded photographs, in the layout that `okulo train` reads."""

import hmac
import secrets
from collections.abc import Iterator
from uuid import UUID

from okulo.analysis.captures import model_result_of, without_failed_attempts
from okulo.campaigns.models import Campaign
from okulo.clinical.findings import Oedema
from okulo.clinical.model_results import Modality
from okulo.exchange.streams import Row, csv_chunks
from okulo.grading.known_cases import human_finals
from okulo.grading.models import EyeGrade
from okulo.pictures.images import jpegs_of
from okulo.screening.models import Capture, Eye
from okulo_vision.outputs import FINDINGS

HEADER = ("file", "patient", "eye", "grade", "dme_risk", "quality", *FINDINGS, "graded_by")


def research_files(campaign: Campaign) -> Iterator[tuple[str, bytes]]:
    """Yields the name and content of each file. No code, date, site or id leaves.

    The pseudonyms' key is thrown away, so two exports can't be joined by them.
    """
    key = secrets.token_bytes(32)

    def pseudonym(identifier: UUID) -> str:
        return hmac.digest(key, identifier.bytes, "sha256").hex()[:16]

    labels = bytearray(b"".join(csv_chunks([HEADER])))
    left_out = 0
    # A reading's id is random, so this order says nothing of when a person came.
    finals = human_finals(campaign).order_by("reading").select_related("visit", "reading")
    for final in finals.prefetch_related("visit__captures__result", "reading__eyes").iterator(200):
        grades = {grade.eye: grade for grade in final.reading.eyes.all()}
        for capture in filter(_is_a_retina, without_failed_attempts(list(final.visit.captures.all()))):
            jpeg = next(jpegs_of(capture), None)
            if jpeg is None:
                left_out += 1
                continue
            name = f"images/{pseudonym(capture.id)}.jpg"
            yield name, jpeg
            row = (name, pseudonym(final.visit.person_id), *_labels(grades[capture.eye]), final.basis)
            labels += b"".join(csv_chunks([row], mark_as_utf8=False))
    yield "labels.csv", bytes(labels)
    if left_out:
        yield "left-out.txt", f"Photographs left out because they are missing or damaged: {left_out}.\n".encode()


def _is_a_retina(capture: Capture) -> bool:
    """Says whether a picture may leave. Any other could be a face, and a repeated one may carry another's grade."""
    result = model_result_of(capture)
    is_fundus = result is not None and result.modality == Modality.FUNDUS
    return is_fundus and bool(capture.image) and not capture.repeated


def _labels(grade: EyeGrade) -> Row:
    eye = None if grade.eye == Eye.UNKNOWN else grade.eye
    if not grade.gradable:
        return eye, None, None, "reject", *[None] * len(FINDINGS)
    return (
        eye,
        grade.stage,
        list(Oedema).index(Oedema(grade.oedema)),
        "good",
        *(int(name in grade.others) for name in FINDINGS),
    )
