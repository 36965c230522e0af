"""Whatever leaves as a file. Each is a POST, so that no link or prefetch can set one off."""

from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.exchange.exports import EXPORTS, export_visit_as_dicom, export_visit_as_fhir, start_export
from okulo.exchange.streams import zip_chunks
from okulo.privacy.own_copy import files_about
from okulo.screening.models import Visit
from okulo_dashboard.http import SignedInRequest, administered, download
from okulo_dashboard.views.people import person_for


def exports(request: SignedInRequest, campaign_id: UUID) -> HttpResponseBase:
    campaign = administered(request, campaign_id)
    if (kind := request.POST.get("numbered") or request.POST.get("kind", "")) in EXPORTS:
        items = start_export(request.user, campaign, kind, record_numbers="numbered" in request.POST)
        return download(EXPORTS[kind].file_name, EXPORTS[kind].write(items))
    return render(request, "dashboard/exports.html", {"campaign": campaign, "exports": EXPORTS})


def _visit(request: SignedInRequest, visit_id: UUID) -> Visit:
    return get_object_or_404(
        Visit, id=visit_id, erased=False, campaign__in=campaigns_for(request.user, Ability.follow_up)
    )


@require_POST
def visit_as_fhir(request: SignedInRequest, visit_id: UUID) -> HttpResponseBase:
    visit = _visit(request, visit_id)
    return download(f"{visit.code}.json", [export_visit_as_fhir(request.user, visit)], "application/fhir+json")


@require_POST
def visit_as_dicom(request: SignedInRequest, visit_id: UUID) -> HttpResponseBase:
    visit = _visit(request, visit_id)
    return download(f"{visit.code}-dicom.zip", export_visit_as_dicom(request.user, visit))


@require_POST
def own_copy(request: SignedInRequest, person_id: UUID) -> HttpResponseBase:
    person = person_for(request, person_id)
    return download(f"{person.code}.zip", zip_chunks(files_about(request.user, person)))
