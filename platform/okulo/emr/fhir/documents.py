"""A report's PDF, as the FHIR API gives it."""

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.emr.fhir.parameters import ids_in
from okulo.emr.fhir.search import Caller
from okulo.emr.messages import Event, Heading, Message, Patient
from okulo.emr.models import Report
from okulo.emr.report_pdf import pdf_of
from okulo.emr.results import results_of


def open_pdf(caller: Caller, report_id: str) -> bytes:
    require(caller.user, Ability.follow_up, caller.campaign_id)
    report = Report.objects.filter(id__in=ids_in(report_id), campaign=caller.campaign_id).first()
    result = results_of([report]).get(report.id) if report else None
    if report is None or result is None:
        raise RefusedError(Refusal.not_found)
    log.record(Action.IDENTITY_VIEWED, caller.user, report.campaign_id, report.person_id, "fhir")
    log.record(Action.EXPORTED, caller.user, report.campaign_id, report.id, "report")
    message = Message(
        id=report.id,
        heading=Heading(Event(report.status), report.version, Patient.of(result.visit.person)),
        campaign=report.campaign,
        report_id=report.id,
        captured_at=report.captured_at,
        issued_at=report.updated_at,
        result=result,
    )
    return pdf_of(message)
