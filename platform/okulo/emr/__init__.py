"""A clinic's electronic medical record: the FHIR API that it calls, and the results that are sent to it."""
