"""Data that leaves Okulo: letters, FHIR, DICOM, tables and research sets."""
