"""The statement of what the FHIR API can do."""

from importlib.metadata import version

from django.utils import timezone

from okulo.emr.fhir.search import PARAMETERS
from okulo.exchange.fhir import Resource

WRITTEN = ("Patient", "ServiceRequest")


def capability_statement(base_url: str) -> Resource:
    binary = {"type": "Binary", "interaction": [{"code": "read"}], "documentation": "The PDF of a DiagnosticReport."}
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": timezone.localdate().isoformat(),
        "kind": "instance",
        "software": {"name": "Okulo", "version": version("okulo")},
        "implementation": {"description": "Diabetic eye screening", "url": base_url.rstrip("/")},
        "fhirVersion": "4.0.1",
        "format": ["application/fhir+json", "json"],
        "rest": [
            {
                "mode": "server",
                "security": {"description": "A staff token, as `Authorization: Bearer TOKEN`."},
                "resource": [*map(_resource, PARAMETERS), binary],
            }
        ],
    }


def _resource(kind: str) -> Resource:
    interactions = ["read", "search-type", *(("create", "update") if kind in WRITTEN else ())]
    described: Resource = {
        "type": kind,
        "interaction": [{"code": each} for each in interactions],
        "versioning": "no-version",
        "searchParam": [{"name": name, "type": of_type} for name, of_type in PARAMETERS[kind].items()],
    }
    if kind in WRITTEN:
        described |= {"conditionalCreate": True, "updateCreate": False}
    if kind == "DiagnosticReport":
        described["searchInclude"] = ["DiagnosticReport:result"]
    return described
