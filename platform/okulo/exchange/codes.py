"""Codes for exchange. The LOINC and SNOMED CT ones were read in copies of the US eye-examination quality measure."""

from okulo.clinical.context import Diabetes
from okulo.clinical.findings import Oedema
from okulo.screening.models import Eye

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
ICD_10 = "http://hl7.org/fhir/sid/icd-10"

SEVERITY_BY_EYE: dict[str, str] = {Eye.LEFT: "71490-7", Eye.RIGHT: "71491-5"}
LOINC_BY_STAGE = ("LA18643-9", "LA18644-7", "LA18645-4", "LA18646-2", "LA18648-8")
SNOMED_BY_STAGE = {1: "312903003", 2: "312904009", 3: "312905005", 4: "59276001"}
OEDEMA = "312912001"
SNOMED_BY_OEDEMA: dict[str, str] = {Oedema.CENTRE: "871778008", Oedema.NON_CENTRE: "871781003"}
RETINOPATHY = "H36.0"
ICD_BY_DIABETES: dict[str, str] = {Diabetes.TYPE_1: "E10.3", Diabetes.TYPE_2: "E11.3"}
