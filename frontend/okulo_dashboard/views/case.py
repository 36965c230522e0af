from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.errors import Refusal, RefusedError
from okulo.grading import queue, readings
from okulo.screening import images
from okulo.screening.models import BOTH_EYES, Capture, Eye, Visit
from okulo.screening.priority import flags_of
from okulo.stages import STAGE_NAMES
from okulo_dashboard.grade_form import EyeForm
from okulo_dashboard.http import SignedInRequest


class RevisionForm(forms.Form):
    revision = forms.IntegerField()


def case(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    visits = Visit.objects.filter(campaign__in=campaigns_for(request.user, Ability.grade))
    visit = get_object_or_404(visits.select_related("participant", "campaign"), id=visit_id)
    captures = list(visit.captures.select_related("result"))
    photographed = [eye for eye in Eye if any(capture.eye == eye for capture in captures)]
    eye_forms = {eye: EyeForm(request.POST or None, prefix=eye) for eye in photographed}
    seen = RevisionForm(request.POST)
    if seen.is_valid() and all(form.is_valid() for form in eye_forms.values()):
        try:
            findings = {eye: form.finding() for eye, form in eye_forms.items()}
            readings.save_reading(request.user, visit, seen.cleaned_data["revision"], findings)
            return redirect("case", visit.id)
        except RefusedError as error:
            messages.error(request, str(error))

    held = queue.open_case(request.user, visit)
    revealed = readings.may_see_opinions(visit)
    reading = visit.readings.select_related("reader").last() if revealed else None
    grades = {grade.eye: grade for grade in reading.eyes.all()} if reading else {}
    eyes = [
        {
            "eye": eye,
            "absent": eye in visit.absent_eyes,
            "photographs": [_photograph(each, revealed=revealed) for each in captures if each.eye == eye],
            "form": eye_forms.get(eye) if held else None,
            "grade": grades.get(eye),
        }
        for eye in Eye
        if eye in photographed or (eye in BOTH_EYES and photographed != [Eye.UNKNOWN])
    ]
    follow_up = visit.follow_ups.last() if revealed else None
    context = {"visit": visit, "eyes": eyes, "held": held, "reading": reading, "follow_up": follow_up}
    return render(request, "dashboard/case.html", context | {"sides": BOTH_EYES})


def _photograph(capture: Capture, *, revealed: bool) -> dict[str, object]:
    summary = capture.result.summary if revealed and hasattr(capture, "result") else {}
    opinion = summary | {"stage": STAGE_NAMES[summary["grade"]]} if "grade" in summary else None
    return {"id": capture.id, "viewable": bool(capture.image), "flags": flags_of(capture), "opinion": opinion}


def _capture(request: SignedInRequest, capture_id: UUID) -> Capture:
    captures = Capture.objects.filter(visit__campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(captures.select_related("visit"), id=capture_id)


def image(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    return HttpResponse(images.open_image(request.user, _capture(request, capture_id)), "image/jpeg")


def heat_map(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    return HttpResponse(readings.open_heat_map(request.user, _capture(request, capture_id)), "image/png")


@require_POST
def side(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    capture = _capture(request, capture_id)
    if request.POST.get("eye") not in BOTH_EYES:
        raise RefusedError(Refusal.invalid, "Choose the right or the left eye.")
    images.correct_side(request.user, capture, Eye(request.POST["eye"]))
    return redirect("case", capture.visit_id)
