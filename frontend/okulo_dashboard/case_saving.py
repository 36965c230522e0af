"""Taking the grades that a case page sends, and answering it. Sending the same grades twice is safe."""

from collections.abc import Callable
from dataclasses import replace

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import captures_with_results
from okulo.analysis.visit_results import eye_results_of
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import readings
from okulo.grading.models import Reading
from okulo.grading.workflow import SecondLookError, Submission
from okulo.screening.models import Eye, Visit
from okulo_dashboard.case_outcome import outcome_of
from okulo_dashboard.case_page import read_submission
from okulo_dashboard.http import SignedInRequest, from_script
from okulo_dashboard.model_wording import model_opinion

Service = Callable[[User, Visit, Submission], Reading]


def require_same_reader(request: SignedInRequest) -> None:
    """Refuses what is sent from a page that was opened before someone else signed in, in another tab."""
    if request.POST.get("reader") not in {None, str(request.user.id)}:
        raise RefusedError(
            Refusal.unauthorised, _("Someone else has signed in on this computer, so nothing was saved.")
        )


def last_reading_by(reader: User, visit: Visit) -> Reading | None:
    """Finds a reader's newest reading of a visit. The page sends its id back, which shows up a save made since."""
    return visit.readings.filter(reader=reader).last()


def save_grades(request: SignedInRequest, visit: Visit, service: Service) -> HttpResponse:
    """Passes a page's grades to one of the workflow's services, and tells the page what came of them."""
    submission = read_submission(visit, request.POST)
    url = reverse("case", args=[visit.id])
    try:
        service(request.user, visit, submission)
    except SecondLookError as error:
        if not from_script(request):
            raise
        return JsonResponse({"url": url, "second_look": str(error)})
    except RefusedError as error:
        if error.refusal != Refusal.stale or not _is_saved_already(request, visit, submission):
            raise
    if not from_script(request):
        return redirect(url)
    return JsonResponse({"url": url, "outcome": _saved_line(request.user, visit)})


def _is_saved_already(request: SignedInRequest, visit: Visit, submission: Submission) -> bool:
    """Says whether an earlier try, whose answer was lost, saved these very grades. Refuses if it saved others."""
    last = last_reading_by(request.user, visit)
    if last is None or request.POST.get("last_reading") in {None, str(last.id)}:
        return False
    findings = readings.check_findings(captures_with_results(visit), submission.findings, last.scheme)
    if not readings.changes_nothing(last, replace(submission, findings=findings)):
        message = _("Your grades were saved, without what you have changed since. Open the case to amend them.")
        raise RefusedError(Refusal.stale, message)
    return True


def _saved_line(reader: User, visit: Visit) -> str:
    visit.case.refresh_from_db()
    results = eye_results_of(visit, captures_with_results(visit))
    said = [(Eye(side).label, model_opinion(result)) for side, result in results]
    opinions = [(side, opinion) for side, opinion in said if opinion]
    context = {"visit": visit, "outcome": outcome_of(reader, visit), "opinions": opinions}
    return render_to_string("dashboard/saved.html", context)
