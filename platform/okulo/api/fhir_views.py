"""The FHIR R4 API, for a clinic's own medical record."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.permissions import AllowAny
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from okulo.api import fhir_serializers, problems
from okulo.api.authentication import StaffView
from okulo.api.fhir_serializers import FhirPatient, FhirServiceRequest
from okulo.api.negotiation import AnyAccepted
from okulo.campaigns.models import Scope
from okulo.care.models import Fact
from okulo.clinical.record import Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.emr import orders, patients
from okulo.emr.fhir import lookups, search
from okulo.emr.fhir.capability import capability_statement
from okulo.emr.fhir.documents import open_pdf
from okulo.emr.fhir.parameters import ids_in
from okulo.exchange.fhir import Resource

FHIR_JSON = "application/fhir+json"
PDF = "application/pdf"
# FHIR's issue types, by HTTP status.
ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    409: "conflict",
    503: "transient",
}
OUTCOME = OpenApiResponse(OpenApiTypes.OBJECT, "An OperationOutcome.")
A_RESOURCE = OpenApiResponse(OpenApiTypes.OBJECT, "A FHIR R4 resource.")
ANSWERS = {200: A_RESOURCE, "default": OUTCOME}


class FhirRenderer(JSONRenderer):
    media_type = FHIR_JSON


class FhirParser(JSONParser):
    media_type = FHIR_JSON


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


def searches[View: type[APIView]](kind: str) -> Callable[[View], View]:
    """Describes a view's search in the OpenAPI document."""
    parameters = [OpenApiParameter(name) for name in (*search.PARAMETERS[kind], "_count", "_sort", "_cursor")]
    bundle = OpenApiResponse(OpenApiTypes.OBJECT, "A Bundle of type searchset.")
    schema = extend_schema(f"fhir_search_{kind}", parameters=parameters, responses={200: bundle, "default": OUTCOME})
    return extend_schema_view(get=schema)


class SpeaksFhir(APIView):
    renderer_classes = (FhirRenderer,)
    parser_classes = (FhirParser, JSONParser)
    content_negotiation_class = AnyAccepted

    def get_exception_handler(self) -> Callable[[Exception, Any], Response | None]:
        return respond_with_outcome

    @property
    def base_url(self) -> str:
        return self.request.build_absolute_uri("/fhir/")


class Metadata(SpeaksFhir):
    permission_classes = (AllowAny,)

    @extend_schema(responses=ANSWERS)
    def get(self, _request: Request) -> Response:
        """Get the CapabilityStatement. It needs no token."""
        return Response(capability_statement(self.base_url))


class FhirView(SpeaksFhir, StaffView):
    scope = Scope.WRITE_FHIR
    scope_to_read = Scope.READ_FHIR
    kind = ""

    @property
    def caller(self) -> search.Caller:
        return search.Caller(self.token.user, self.token.campaign_id, self.base_url)

    def search_set(self, query: QueryDict) -> Response:
        page = search.search(self.caller, self.kind, dict(query.lists()))
        links = {"self": query}
        if page.next:
            links["next"] = query.copy()
            links["next"]["_cursor"] = str(page.next)
        bundle: Resource = {
            "resourceType": "Bundle",
            "type": "searchset",
            "link": [
                {"relation": relation, "url": f"{self.base_url}{self.kind}?{each.urlencode()}".rstrip("?")}
                for relation, each in links.items()
            ],
        }
        if not page.next and "_cursor" not in query:
            bundle["total"] = len(page.matches)
        if page.matches:
            bundle["entry"] = [
                {"fullUrl": self.address_of(resource), "resource": resource, "search": {"mode": mode}}
                for mode, found in (("match", page.matches), ("include", page.included))
                for resource in found
            ]
        return Response(bundle)

    def address_of(self, resource: Resource) -> str:
        return f"{self.base_url}{resource['resourceType']}/{resource['id']}"

    def stored(self, resource_id: object, *, is_new: bool = False) -> Response:
        resource = search.read(self.caller, self.kind, str(resource_id))
        return Response(resource, 201 if is_new else 200, headers={"Location": self.address_of(resource)})


class Search(FhirView):
    def get(self, request: Request) -> Response:
        """Search, a page at a time. Follow the `next` link until there is none."""
        return self.search_set(request.query_params)


class SearchByPost(FhirView):
    scope = Scope.READ_FHIR
    parser_classes = (FormParser,)  # type: ignore[assignment]

    @extend_schema(exclude=True)
    def post(self, request: Request) -> Response:
        """Searches with parameters that are kept out of the address, and so out of any proxy's log."""
        query = request.query_params.copy()
        query.update(request.data)
        return self.search_set(query)


class Read(FhirView):
    @extend_schema(responses=ANSWERS)
    def get(self, _request: Request, resource_id: str) -> Response:
        """Read one resource."""
        return Response(search.read(self.caller, self.kind, resource_id))


@searches("Patient")
class Patients(Search):
    kind = "Patient"

    @extend_schema(request=FhirPatient, responses=ANSWERS | {201: A_RESOURCE})
    def post(self, request: Request) -> Response:
        """Register a patient under their record number. Sending them again gives 200, and adds nobody."""
        identity = fhir_serializers.identity_in(FhirPatient.read(request.data), self.token.campaign_id)
        person, is_new = patients.admit_patient(self.token.user, self.token.campaign, identity)
        return self.stored(person.id, is_new=is_new)


class OnePatient(Read):
    kind = "Patient"

    @extend_schema(request=FhirPatient, responses=ANSWERS)
    def put(self, request: Request, resource_id: str) -> Response:
        """Correct a patient's details. Those that are left out stay as they are."""
        found = lookups.by_reference(self.token.campaign_id, resource_id)
        if not found:
            raise RefusedError(Refusal.not_found)
        given = _for_id(FhirPatient.read(request.data), resource_id)
        identity = fhir_serializers.identity_in(given, self.token.campaign_id)
        return self.stored(patients.update_patient(self.token.user, found[0], identity).id)


@searches("DiagnosticReport")
class DiagnosticReports(Search):
    kind = "DiagnosticReport"


@searches("Observation")
class Observations(Search):
    kind = "Observation"


@searches("ServiceRequest")
class ServiceRequests(Search):
    kind = "ServiceRequest"

    @extend_schema(request=FhirServiceRequest, responses=ANSWERS | {201: A_RESOURCE})
    def post(self, request: Request) -> Response:
        """Order a screening. Sending the same order again gives 200, and changes nothing."""
        given = FhirServiceRequest.read(request.data)
        if given["status"] != "active" or given["doNotPerform"]:
            raise RefusedError(Refusal.invalid, _("Only an active order can be placed."))
        person = fhir_serializers.subject_of(given, self.token.campaign_id)
        system, number = fhir_serializers.order_number_in(given)
        due_on = fhir_serializers.due_date_in(given)
        order, is_new = orders.order_screening(self.token.user, person, system, number, due_on)
        return self.stored(order.fact.id, is_new=is_new)


class OneServiceRequest(Read):
    kind = "ServiceRequest"

    @extend_schema(request=FhirServiceRequest, responses=ANSWERS)
    def put(self, request: Request, resource_id: str) -> Response:
        """Cancel an order, with the status `revoked`."""
        placed = Fact.objects.filter(what=Happening.ORDERED, person__campaign=self.token.campaign_id)
        fact = get_object_or_404(placed, id__in=ids_in(resource_id), person__erased_at=None)
        if _for_id(FhirServiceRequest.read(request.data), resource_id)["status"] == "active":
            raise RefusedError(Refusal.invalid, _("An order can only be cancelled. To change it, place another."))
        return self.stored(orders.cancel_order(self.token.user, fact).fact.id)


def _for_id(resource: Mapping[str, Any], resource_id: str) -> Mapping[str, Any]:
    if resource["id"] != resource_id:
        raise RefusedError(Refusal.invalid, _("The resource's id must be the one in the address."))
    return resource


class Binary(FhirView):
    @extend_schema(responses={(200, PDF): OpenApiTypes.BINARY, **ANSWERS})
    def get(self, request: Request, resource_id: str) -> HttpResponseBase:
        """Get a report's PDF: as it is, or inside a Binary resource if FHIR is asked for."""
        pdf = open_pdf(self.caller, resource_id)
        accepted = request.headers.get("Accept", "")
        if PDF in accepted or not (FHIR_JSON in accepted or "_format" in request.query_params):
            return HttpResponse(pdf, PDF)
        data = base64.b64encode(pdf).decode()
        return Response({"resourceType": "Binary", "id": resource_id, "contentType": PDF, "data": data})


class Unsupported(FhirView):
    @extend_schema(exclude=True)
    def get(self, _request: Request, **_address: str) -> Response:
        raise RefusedError(Refusal.not_found, _("Okulo has no such resource. /fhir/metadata lists those that it has."))
