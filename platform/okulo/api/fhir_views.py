"""FHIR R4 searches, for a hospital's own record system."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import problems
from okulo.api.authentication import StaffView
from okulo.campaigns.models import Scope
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange import fhir_search
from okulo.exchange.fhir import Resource

# FHIR's issue types, by HTTP status.
ISSUE_TYPES = {400: "invalid", 401: "login", 403: "forbidden", 404: "not-found", 405: "not-supported", 503: "transient"}


class FhirRenderer(JSONRenderer):
    media_type = "application/fhir+json"


def respond_with_outcome(error: Exception, context: object) -> Response | None:
    """Answers an error as the rest of the API does, but in the form of an OperationOutcome."""
    response = problems.respond(error, context)
    if response is not None:
        issue = {
            "severity": "error",
            "code": ISSUE_TYPES.get(response.status_code, "processing"),
            "details": {"text": response.data["message"]},
        }
        response.data = {"resourceType": "OperationOutcome", "issue": [issue]}
    return response


def search_schema[Handler: Callable[..., Any]](parameter: str, description: str) -> Callable[[Handler], Handler]:
    return extend_schema(
        parameters=[OpenApiParameter(parameter, required=True, description=description)],
        responses={
            200: OpenApiResponse(OpenApiTypes.OBJECT, "A Bundle of type searchset."),
            "default": OpenApiResponse(OpenApiTypes.OBJECT, "An OperationOutcome."),
        },
    )


by_patient = search_schema("patient", "A Patient's id, alone or as `Patient/ID`.")


class FhirView(StaffView):
    """What the searches share."""

    scope = Scope.READ_FHIR
    renderer_classes = (FhirRenderer, JSONRenderer)

    def get_exception_handler(self) -> Callable[[Exception, Any], Response | None]:
        return respond_with_outcome

    def parameter(self, name: str) -> str:
        """Gives the search's one parameter. With none, a search would list everyone."""
        values = self.request.query_params.getlist(name)
        if len(values) != 1 or not values[0].strip():
            raise RefusedError(Refusal.invalid, _("Give exactly one “%(name)s” to search by.") % {"name": name})
        return values[0].strip()

    def patient_id(self) -> UUID:
        _start, _slash, given = self.parameter("patient").rpartition("/")
        try:
            return UUID(given)
        except ValueError as error:
            raise RefusedError(Refusal.invalid, _("That is not the id of a Patient.")) from error

    def search_set(self, found: Sequence[Resource]) -> Response:
        bundle: Resource = {
            "resourceType": "Bundle",
            "type": "searchset",
            "total": len(found),
            "link": [{"relation": "self", "url": self.request.build_absolute_uri()}],
        }
        if found:
            bundle["entry"] = [self._entry(resource) for resource in found]
        return Response(bundle)

    def _entry(self, resource: Resource) -> Resource:
        address = self.request.build_absolute_uri(f"{resource['resourceType']}/{resource['id']}")
        return {"fullUrl": address, "resource": resource, "search": {"mode": "match"}}


class Patients(FhirView):
    @search_schema("identifier", "A record number or a code, alone or as `system|value`.")
    def get(self, _request: Request) -> Response:
        """Find patients."""
        identifier = self.parameter("identifier")
        return self.search_set(fhir_search.find_patients(self.token.user, self.token.campaign_id, identifier))


class DiagnosticReports(FhirView):
    @by_patient
    def get(self, _request: Request) -> Response:
        """Get a report for each of a patient's visits, newest first."""
        return self.search_set(fhir_search.find_reports(self.token.user, self.token.campaign_id, self.patient_id()))


class ServiceRequests(FhirView):
    @by_patient
    def get(self, _request: Request) -> Response:
        """Get a patient's one open referral, retake or recall."""
        return self.search_set(fhir_search.find_requests(self.token.user, self.token.campaign_id, self.patient_id()))


class Unsupported(FhirView):
    @extend_schema(exclude=True)
    def get(self, _request: Request, **_address: str) -> Response:
        raise RefusedError(Refusal.not_found, _("Only Patient, DiagnosticReport and ServiceRequest can be searched."))
