"""The addresses under `/fhir/`."""

from django.urls import path

from okulo.api import fhir_views as views
from okulo.emr.fhir.search import PARAMETERS

urlpatterns = [
    path("metadata", views.Metadata.as_view(), name="fhir-metadata"),
    *(
        path(f"{kind}/_search", views.SearchByPost.as_view(kind=kind), name=f"fhir-search-{kind}")
        for kind in PARAMETERS
    ),
    path("Patient", views.Patients.as_view(), name="fhir-patients"),
    path("Patient/<str:resource_id>", views.OnePatient.as_view(), name="fhir-patient"),
    path("DiagnosticReport", views.DiagnosticReports.as_view(), name="fhir-reports"),
    path("DiagnosticReport/<str:resource_id>", views.Read.as_view(kind="DiagnosticReport"), name="fhir-report"),
    path("Observation", views.Observations.as_view(), name="fhir-observations"),
    path("Observation/<str:resource_id>", views.Read.as_view(kind="Observation"), name="fhir-observation"),
    path("ServiceRequest", views.ServiceRequests.as_view(), name="fhir-requests"),
    path("ServiceRequest/<str:resource_id>", views.OneServiceRequest.as_view(), name="fhir-request"),
    path("Binary/<str:resource_id>", views.Binary.as_view(), name="fhir-binary"),
    path("<path:rest>", views.Unsupported.as_view(), name="fhir-unsupported"),
]
