from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import opinions
from okulo.pictures import images, originals, sides, stray_pictures
from okulo.screening.models import BOTH_EYES, Capture, Eye
from okulo_dashboard.http import SignedInRequest, download
from okulo_vision.file_types import suffix_of
from okulo_vision.kept_image import unpack
from okulo_vision.outputs import LESIONS


def _capture(request: SignedInRequest, capture_id: UUID) -> Capture:
    captures = Capture.objects.filter(visit__campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(captures.select_related("visit__campaign"), id=capture_id)


def image(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    index = int(given[:4]) if (given := request.GET.get("slice", "")).isdecimal() else 0
    jpeg = images.open_image(request.user, _capture(request, capture_id), index, uncover="uncover" in request.GET)
    return HttpResponse(jpeg, "image/jpeg")


def heat_map(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    return HttpResponse(opinions.open_heat_map(request.user, _capture(request, capture_id)), "image/png")


def lesion_layer(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    layers = dict(
        zip(LESIONS, unpack(opinions.open_lesion_layers(request.user, _capture(request, capture_id))), strict=True)
    )
    if (kind := request.GET.get("kind")) not in layers:
        raise RefusedError(Refusal.invalid)
    return HttpResponse(layers[kind], "image/png")


@require_POST
def side(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    capture = _capture(request, capture_id)
    if request.POST.get("eye") not in BOTH_EYES:
        raise RefusedError(Refusal.invalid)
    sides.correct_side(request.user, capture, Eye(request.POST["eye"]))
    return redirect("case", capture.visit_id)


@require_POST
def original(request: SignedInRequest, capture_id: UUID) -> HttpResponseBase:
    capture = _capture(request, capture_id)
    content = originals.open_original(request.user, capture)
    return download(f"{capture.visit.code}-{capture.eye}{suffix_of(content)}", [content])


@require_POST
def analyse_again(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    capture = _capture(request, capture_id)
    originals.analyse_again(request.user, capture)
    messages.success(request, _("The file will be analysed again. Anything new sends the case back to a reader."))
    return redirect("case", capture.visit_id)


@require_POST
def confirm_retina(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    capture = _capture(request, capture_id)
    stray_pictures.confirm_retina(request.user, capture)
    return redirect("case", capture.visit_id)


@require_POST
def delete_picture(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    capture = _capture(request, capture_id)
    if "sure" not in request.POST:
        return render(request, "dashboard/delete_picture.html", {"capture": capture})
    stray_pictures.delete_picture(request.user, capture)
    messages.success(request, _("The picture is deleted."))
    return redirect("case", capture.visit_id)
