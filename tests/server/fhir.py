"""Calling the FHIR API, with every answer checked against two libraries' R4 models."""

import json

from fhir.resources.R4B import get_fhir_model_class
from fhirclient.models.fhirelementfactory import FHIRElementFactory

ESI = {"name": "Esi Example", "reference": "H|17", "date_of_birth": "1961-03-25", "sex": "female"}


def valid(response, status=200):
    assert (response.status_code, response["Content-Type"]) == (status, "application/fhir+json"), response.text
    resource = response.json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    assert FHIRElementFactory.instantiate(resource["resourceType"], resource).as_json() == resource
    return resource


def pages(client, kind, **query):
    bundle = valid(client.get(f"/fhir/{kind}", query))
    while True:
        assert bundle["type"] == "searchset"
        yield [entry["resource"] for entry in bundle.get("entry", [])]
        following = [link["url"] for link in bundle["link"] if link["relation"] == "next"]
        if not following:
            return
        bundle = valid(client.get(following[0]))


def resources(client, kind, **query):
    return [resource for page in pages(client, kind, **query) for resource in page]


def send(client, resource, method="post"):
    address = "/".join(filter(None, ("/fhir", resource["resourceType"], resource.get("id"))))
    return getattr(client, method)(address, json.dumps(resource), "application/fhir+json")
