"""A visit as a FHIR R4 bundle. The patient is known by their code, and by a record number if there is one."""

import base64
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid5

from django.utils import timezone, translation

from okulo.care.models import VisitStep
from okulo.clinical.next_step import Outcome
from okulo.clinical.schemes.icdr import ICDR
from okulo.clinical.steps import Kind
from okulo.exchange import codes
from okulo.grading.models import Basis, EyeGrade, FinalGrade
from okulo.pictures.images import jpegs_of
from okulo.screening.models import Capture, Eye, Visit

Resource = dict[str, Any]
ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
METHOD = "Fundus photography, graded on the {}"


@translation.override("en")
def visit_bundle(visit: Visit, *, with_images: bool = True, identity: dict[str, str] | None = None) -> Resource:
    patient = _patient(visit, identity or {})
    about = {"subject": _reference(patient)}
    final = None if visit.case.unread else next((each for each in visit.final_grades.all() if each.latest), None)
    media = [each | about for capture in visit.captures.all() for each in _media(capture, with_images=with_images)]
    observations = [_observation(final, grade) | about for grade in final.reading.eyes.all()] if final else []
    follow_up = getattr(visit, "step", None)
    report = _report(visit, final, follow_up, observations, media) | about
    requests = [_request(follow_up) | about | {"reasonReference": [_reference(report)]}] if follow_up else []
    return {
        "resourceType": "Bundle",
        "id": str(visit.id),
        "type": "collection",
        "timestamp": timezone.now().isoformat(),
        "entry": [
            {"fullUrl": f"urn:uuid:{resource['id']}", "resource": _without_blanks(resource)}
            for resource in (report, patient, *observations, *media, *requests)
        ],
    }


def _resource(kind: str, own_id: UUID, **fields: object) -> Resource:
    return {"resourceType": kind, "id": str(own_id), **fields}


def _reference(resource: Resource) -> Resource:
    return {"reference": f"urn:uuid:{resource['id']}"}


def _concept(text: object, *codings: tuple[str, str | None]) -> Resource:
    return _without_blanks(
        {"coding": [{"system": system, "code": code} for system, code in codings if code], "text": str(text)}
    )


def _without_blanks(resource: Resource) -> Resource:
    """FHIR allows neither nulls nor empty lists."""
    return {name: value for name, value in resource.items() if value}


def _patient(visit: Visit, identity: dict[str, str]) -> Resource:
    identifiers = [{"system": f"urn:uuid:{visit.campaign_id}", "value": visit.code}]
    identifiers += [{"value": identity["reference"]}] if identity.get("reference") else []
    return _resource(
        "Patient",
        uuid5(visit.person_id, "patient"),
        identifier=identifiers,
        name=identity.get("name") and [{"text": identity["name"]}],
        birthDate=identity.get("date_of_birth"),
    )


def _report(
    visit: Visit,
    final: FinalGrade | None,
    follow_up: VisitStep | None,
    observations: Sequence[Resource],
    media: Sequence[Resource],
) -> Resource:
    diabetes = codes.ICD_BY_DIABETES.get(visit.context.get("diabetes"))
    diagnoses = [_concept("Diabetic retinopathy", (codes.ICD_10, codes.RETINOPATHY))]
    diagnoses += [_concept("Diabetes with eye complications", (codes.ICD_10, diabetes))] if diabetes else []
    return _resource(
        "DiagnosticReport",
        uuid5(visit.id, "report"),
        status=_status(final) if final else "registered",
        code=_concept("Diabetic retinopathy screening"),
        effectiveDateTime=visit.captured_at.isoformat(),
        issued=final and final.reading.created_at.isoformat(),
        result=list(map(_reference, observations)),
        media=[{"link": _reference(each)} for each in media],
        conclusion=final and follow_up and f"{follow_up.get_reason_display()}. {final.get_basis_display()}.",
        conclusionCode=final and final.stage and diagnoses,
    )


def _status(final: FinalGrade) -> str:
    return "amended" if final.reading.amends_id else "final"


def _observation(final: FinalGrade, grade: EyeGrade) -> Resource:
    scheme = final.reading.scheme
    # The codes name the international stages, so another scheme's grades go as text alone.
    is_coded = scheme is ICDR
    components = [{"code": _concept("Gradable"), "valueBoolean": grade.gradable}]
    if grade.oedema:
        code = codes.SNOMED_BY_OEDEMA.get(grade.oedema) if is_coded else None
        found = _concept(grade.oedema_label, (codes.SNOMED, code))
        components.append(
            {"code": _concept("Suspected macular oedema", (codes.SNOMED, codes.OEDEMA)), "valueCodeableConcept": found}
        )
    texts = [("Other finding", each) for each in grade.other_labels]
    if grade.scan:
        texts.insert(0, ("OCT", grade.get_scan_display()))
    components += [{"code": _concept(name), "valueString": str(text)} for name, text in texts]
    stage = None
    if grade.stage is not None:
        codings = [
            (codes.LOINC, codes.LOINC_BY_STAGE[grade.stage]),
            (codes.SNOMED, codes.SNOMED_BY_STAGE.get(grade.stage)),
        ]
        stage = _concept(grade.stage_label, *(codings if is_coded else ()))
    return _resource(
        "Observation",
        uuid5(final.visit_id, f"observation {grade.eye}"),
        status=_status(final),
        code=_concept("Diabetic retinopathy severity", (codes.LOINC, codes.SEVERITY_BY_EYE.get(grade.eye))),
        effectiveDateTime=final.visit.captured_at.isoformat(),
        bodySite=_concept(Eye(grade.eye).label),
        # The LOINC codes' own names say "by ophthalmoscopy".
        method=_concept(METHOD.format(scheme.label) + (", by a model alone" if final.basis == Basis.MODEL else "")),
        valueCodeableConcept=stage,
        dataAbsentReason=not stage
        and _concept("Ungradable" if grade.photographed else "Not photographed", (ABSENT, "unknown")),
        component=components,
    )


def _media(capture: Capture, *, with_images: bool) -> list[Resource]:
    contents = [{"data": base64.b64encode(jpeg).decode()} for jpeg in jpegs_of(capture)] if with_images else [{}]
    return [
        _resource(
            "Media",
            uuid5(capture.id, f"media {number}"),
            status="completed",
            modality=_concept(
                "OCT" if capture.slices else "Fundus photograph",
                ("http://dicom.nema.org/resources/ontology/DCM", "OPT" if capture.slices else "OP"),
            ),
            createdDateTime=capture.visit.captured_at.isoformat(),
            bodySite=_concept(Eye(capture.eye).label),
            content={"contentType": "image/jpeg", "title": str(capture.id), **content},
        )
        for number, content in enumerate(contents if capture.is_viewable and not capture.covered else [])
    ]


def _request(follow_up: VisitStep) -> Resource:
    done = follow_up.outcome in {Outcome.TREATED, Outcome.MONITORED, Outcome.DISCHARGED, Outcome.SCREENED_AGAIN}
    return _resource(
        "ServiceRequest",
        follow_up.id,
        status="completed" if done else "revoked" if follow_up.outcome else "active",
        intent="order" if follow_up.is_referral else "plan",
        priority="urgent" if follow_up.kind == Kind.URGENT else "routine",
        code=_concept(follow_up.get_kind_display()),
        occurrencePeriod={"end": str(follow_up.due_on)},
        authoredOn=follow_up.created_at.isoformat(),
        performer=follow_up.facility and [{"display": follow_up.facility.name}],
        reasonCode=[_concept(follow_up.get_reason_display())],
    )
