"""The addresses under `/fhir/`."""

from django.urls import path

from okulo.api import fhir_views

urlpatterns = [
    path("Patient", fhir_views.Patients.as_view(), name="fhir-patients"),
    path("DiagnosticReport", fhir_views.DiagnosticReports.as_view(), name="fhir-reports"),
    path("ServiceRequest", fhir_views.ServiceRequests.as_view(), name="fhir-requests"),
    path("<path:rest>", fhir_views.Unsupported.as_view(), name="fhir-unsupported"),
]
