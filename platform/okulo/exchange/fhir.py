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
from okulo.people.identity import Identity, birth_of
from okulo.pictures.images import jpegs_of
from okulo.screening.models import Capture, Eye, Visit

Resource = dict[str, Any]
ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
CARRIED_OUT = {Outcome.TREATED, Outcome.MONITORED, Outcome.DISCHARGED, Outcome.SCREENED_AGAIN}
SCREENING = "Diabetic retinopathy screening"
IDENTIFIER_TYPES = "http://terminology.hl7.org/CodeSystem/v2-0203"
INTERPRETATIONS = "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation"
METHOD = "Fundus photography, graded on the {}"


@translation.override("en")
def visit_bundle(visit: Visit, *, with_images: bool = True, identity: Identity | None = None) -> Resource:
    who = who_is(visit.campaign_id, visit.code, identity or {})
    patient = new_resource("Patient", uuid5(visit.person_id, "patient"), **who)
    about = {"subject": _reference(patient)}
    final = None if visit.case.unread else next((each for each in visit.final_grades.all() if each.latest), None)
    media = [each | about for capture in visit.captures.all() for each in _media(capture, with_images=with_images)]
    observations = [observation(final, grade) | about for grade in final.reading.eyes.all()] if final else []
    step = getattr(visit, "step", None)
    report = _report(visit, final, step, observations, media) | about
    requests = [service_request(step) | about | {"reasonReference": [_reference(report)]}] if step else []
    return {
        "resourceType": "Bundle",
        "id": str(visit.id),
        **({"meta": marks} if (marks := marks_of(visit)) else {}),
        "type": "collection",
        "timestamp": timezone.now().isoformat(),
        "entry": [
            {"fullUrl": f"urn:uuid:{resource['id']}", "resource": without_blanks(resource)}
            for resource in (report, patient, *observations, *media, *requests)
        ],
    }


def marks_of(visit: Visit) -> Resource:
    """Gives the part of `meta` that says that a demo's visit is made up."""
    label = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}
    return {"security": [label]} if visit.synthetic else {}


def new_resource(kind: str, own_id: UUID, **fields: object) -> Resource:
    return {"resourceType": kind, "id": str(own_id), **fields}


def _reference(resource: Resource) -> Resource:
    return {"reference": f"urn:uuid:{resource['id']}"}


def concept(text: object, *codings: tuple[str, str | None]) -> Resource:
    return without_blanks(
        {"coding": [{"system": system, "code": code} for system, code in codings if code], "text": str(text)}
    )


def without_blanks(resource: Resource) -> Resource:
    """Drops nulls and empty lists, which FHIR doesn't allow."""
    return {name: value for name, value in resource.items() if value}


def code_system(campaign_id: UUID) -> str:
    return f"urn:uuid:{campaign_id}"


def who_is(campaign_id: UUID, code: str, identity: Identity, record_system: str = "") -> Resource:
    """Gives the elements of a Patient that say who they are."""
    identifiers: list[Resource] = [{"system": code_system(campaign_id), "value": code}]
    if reference := identity.get("reference"):
        kind = concept("Record number", (IDENTIFIER_TYPES, "MR"))
        identifiers.append(without_blanks({"type": kind, "system": record_system, "value": reference}))
    return {
        "identifier": identifiers,
        "name": [{"text": identity["name"]}] if identity.get("name") else None,
        "birthDate": birth_of(identity),
    }


def _report(
    visit: Visit,
    final: FinalGrade | None,
    step: VisitStep | None,
    observations: Sequence[Resource],
    media: Sequence[Resource],
) -> Resource:
    return new_resource(
        "DiagnosticReport",
        uuid5(visit.id, "report"),
        status=_status(final) if final else "registered",
        code=concept(SCREENING),
        effectiveDateTime=visit.captured_at.isoformat(),
        issued=final.reading.created_at.isoformat() if final else None,
        result=list(map(_reference, observations)),
        media=[{"link": _reference(each)} for each in media],
        conclusion=f"{step.get_reason_display()}. {final.get_basis_display()}." if final and step else None,
        conclusionCode=diagnoses(final) if final else None,
    )


def diagnoses(final: FinalGrade) -> list[Resource]:
    if not final.stage:
        return []
    found = [concept("Diabetic retinopathy", (codes.ICD_10, codes.RETINOPATHY))]
    if diabetes := codes.ICD_BY_DIABETES.get(final.visit.context.get("diabetes")):
        found.append(concept("Diabetes with eye complications", (codes.ICD_10, diabetes)))
    return found


def is_abnormal(grade: EyeGrade) -> bool:
    return bool(grade.stage) or grade.laser or grade.is_referable


def severity_of(eye: str) -> Resource:
    return concept("Diabetic retinopathy severity", (codes.LOINC, codes.SEVERITY_BY_EYE.get(eye)))


def _status(final: FinalGrade) -> str:
    return "amended" if final.reading.amends_id else "final"


def observation(final: FinalGrade, grade: EyeGrade) -> Resource:
    scheme = final.reading.scheme
    # The codes name the international stages, so another scheme's grades go as text alone.
    is_coded = scheme is ICDR
    components = [{"code": concept("Gradable"), "valueBoolean": grade.gradable}]
    if grade.oedema:
        code = codes.SNOMED_BY_OEDEMA.get(grade.oedema) if is_coded else None
        found = concept(grade.oedema_label, (codes.SNOMED, code))
        components.append(
            {"code": concept("Suspected macular oedema", (codes.SNOMED, codes.OEDEMA)), "valueCodeableConcept": found}
        )
    if grade.laser:
        components.append({"code": concept("Laser scars"), "valueBoolean": True})
    texts = [("Other finding", each) for each in grade.other_labels]
    if grade.scan:
        texts.insert(0, ("OCT", grade.get_scan_display()))
    components += [{"code": concept(name), "valueString": str(text)} for name, text in texts]
    stage = None
    # A poor image can show disease, and can't show that there is none.
    if grade.stage is not None and (grade.gradable or grade.stage):
        codings = [
            (codes.LOINC, codes.LOINC_BY_STAGE[grade.stage]),
            (codes.SNOMED, codes.SNOMED_BY_STAGE.get(grade.stage)),
        ]
        stage = concept(grade.stage_label, *codings) if is_coded else concept(grade.stage_label)
    why_absent = concept("Ungradable" if grade.photographed else "Not photographed", (ABSENT, "unknown"))
    return new_resource(
        "Observation",
        uuid5(final.visit_id, f"observation {grade.eye}"),
        status=_status(final),
        code=severity_of(grade.eye),
        effectiveDateTime=final.visit.captured_at.isoformat(),
        bodySite=concept(Eye(grade.eye).label),
        # The LOINC codes' own names say "by ophthalmoscopy".
        method=concept(METHOD.format(scheme.label) + (", by a model alone" if final.basis == Basis.MODEL else "")),
        valueCodeableConcept=stage,
        dataAbsentReason=None if stage else why_absent,
        interpretation=[concept("Abnormal", (INTERPRETATIONS, "A"))] if is_abnormal(grade) else None,
        component=components,
    )


def _media(capture: Capture, *, with_images: bool) -> list[Resource]:
    contents = [{"data": base64.b64encode(jpeg).decode()} for jpeg in jpegs_of(capture)] if with_images else [{}]
    return [
        new_resource(
            "Media",
            uuid5(capture.id, f"media {number}"),
            status="completed",
            modality=concept(
                "OCT" if capture.slices else "Fundus photograph",
                ("http://dicom.nema.org/resources/ontology/DCM", "OPT" if capture.slices else "OP"),
            ),
            createdDateTime=capture.visit.captured_at.isoformat(),
            bodySite=concept(Eye(capture.eye).label),
            content={"contentType": "image/jpeg", "title": str(capture.id), **content},
        )
        for number, content in enumerate(contents if capture.is_viewable and not capture.covered else [])
    ]


def service_request(step: VisitStep) -> Resource:
    """Describes a referral as an order, and a recall or a retake as a plan."""
    return new_resource(
        "ServiceRequest",
        step.id,
        status=_request_status(step),
        intent="order" if step.is_referral else "plan",
        priority="urgent" if step.kind == Kind.URGENT else "routine",
        code=concept(step.get_kind_display()),
        occurrencePeriod={"end": str(step.due_on)},
        authoredOn=step.created_at.isoformat(),
        performer=[{"display": step.facility.name}] if step.facility else None,
        reasonCode=[concept(step.get_reason_display())],
    )


def _request_status(step: VisitStep) -> str:
    if not step.outcome:
        return "active"
    return "completed" if step.outcome in CARRIED_OUT else "revoked"
