"""Stores a result in a PACS as a DICOM Encapsulated PDF.

A PACS replaces nothing. So an amendment or a withdrawal is a further document in the same study, whose title says so.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

import httpx
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _
from pydicom import Dataset, FileMetaDataset, uid
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from okulo.common.addresses import resolve
from okulo.common.outbound import TIMEOUT_SECONDS
from okulo.common.person_names import DICOM_SEXES, dicom_name
from okulo.emr import messages
from okulo.emr.messages import Message, NotTakenError, UnreachableError
from okulo.emr.models import Endpoint
from okulo.emr.report_pdf import pdf_of, title_of
from okulo.exchange.dicom_ids import LONGEST_PATIENT_ID, fits_in, make_uid, study_uid

OWN_TITLE = "OKULO"
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
LONGEST_ACCESSION_NUMBER = 16


def send(endpoint: Endpoint, message: Message) -> None:
    if not fits_in(message.heading.patient.reference):
        words = _("DICOM takes a record number of up to %(count)s characters, without a backslash.")
        raise NotTakenError(words % {"count": LONGEST_PATIENT_ID})
    document = encapsulated(message, pdf_of(message), endpoint.authority)
    with _association(endpoint) as association:
        answer = association.send_c_store(document)
    if "Status" not in answer:
        raise messages.unanswered()
    if code_to_category(answer.Status) not in {STATUS_SUCCESS, STATUS_WARNING}:
        raise messages.refused(f"0x{answer.Status:04X} {answer.get('ErrorComment', '')}".strip())


def send_test(endpoint: Endpoint) -> None:
    """Checks that the PACS agrees to take our documents, and stores nothing."""
    with _association(endpoint):
        pass


@contextmanager
def _association(endpoint: Endpoint) -> Iterator[Association]:
    entity = AE(OWN_TITLE)
    entity.connection_timeout = TIMEOUT_SECONDS
    entity.acse_timeout = TIMEOUT_SECONDS
    entity.add_requested_context(uid.EncapsulatedPDFStorage, SYNTAXES)
    try:
        address = resolve(endpoint.host, endpoint.port, settings.GATEWAY_NETWORKS, uses_tls=endpoint.uses_tls)
    except OSError as error:
        raise messages.unreachable(error) from None
    tls = (httpx.create_ssl_context(), endpoint.host) if endpoint.uses_tls else None
    association = entity.associate(address, endpoint.port, ae_title=endpoint.application, tls_args=tls)
    if association.is_rejected:
        raise UnreachableError(_("The PACS refused the call. Check its AE title, and that it knows ours, OKULO."))
    if association.rejected_contexts:
        raise UnreachableError(_("The PACS does not take Encapsulated PDF."))
    if not association.is_established:
        raise messages.unreachable(ConnectionError())
    try:
        yield association
    finally:
        association.release()


@translation.override("en")
def encapsulated(message: Message, pdf: bytes, authority: str) -> Dataset:
    """Wraps a report, in the study that an export with record numbers gives to the visit's photographs."""
    patient = message.heading.patient
    taken = message.captured_at.astimezone(UTC)
    issued = message.issued_at.astimezone(UTC)
    orders = message.result.orders if message.result else ()
    order_number = orders[0].identifier[1] if orders else ""
    title = title_of(message.heading.event)
    values = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": uid.EncapsulatedPDFStorage,
        "SOPInstanceUID": make_uid(message.id, "instance"),
        "StudyInstanceUID": study_uid(message.report_id, patient.reference),
        "SeriesInstanceUID": make_uid(message.id, "series"),
        "PatientID": patient.reference,
        "IssuerOfPatientID": authority,
        "PatientName": dicom_name(patient.name),
        "PatientBirthDate": patient.birth.replace("-", "") if "-" in patient.birth else "",
        "PatientSex": DICOM_SEXES.get(patient.sex, ""),
        "TimezoneOffsetFromUTC": "+0000",
        "StudyDate": f"{taken:%Y%m%d}",
        "StudyTime": f"{taken:%H%M%S}",
        "StudyDescription": "Diabetic retinopathy screening",
        "StudyID": "",
        "AccessionNumber": order_number if fits_in(order_number, LONGEST_ACCESSION_NUMBER) else "",
        "ReferringPhysicianName": "",
        "Modality": "DOC",
        "SeriesNumber": 100 + 2 * message.heading.version + (message.result is None),
        "SeriesDescription": title,
        "InstanceNumber": 1,
        "Manufacturer": "Okulo",
        "ConversionType": "WSD",
        "ContentDate": f"{issued:%Y%m%d}",
        "ContentTime": f"{issued:%H%M%S}",
        "AcquisitionDateTime": f"{taken:%Y%m%d%H%M%S}",
        "BurnedInAnnotation": "YES",
        "DocumentTitle": title,
        "ConceptNameCodeSequence": [],
        "MIMETypeOfEncapsulatedDocument": "application/pdf",
        "EncapsulatedDocument": pdf + b"\0" * (len(pdf) % 2),
        "EncapsulatedDocumentLength": len(pdf),
    }
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset
