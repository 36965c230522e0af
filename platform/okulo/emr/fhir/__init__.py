"""The FHIR R4 API's resources, searches and writes. `okulo.api.fhir_views` serves them."""
