from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.errors import Refusal, RefusedError
from okulo.grading import opinions
from okulo.screening import images
from okulo.screening.models import BOTH_EYES, Capture, Eye
from okulo_dashboard.http import SignedInRequest
from okulo_worker.vision.kept_image import unpack
from okulo_worker.vision.outputs import LESIONS


def _capture(request: SignedInRequest, capture_id: UUID) -> Capture:
    captures = Capture.objects.filter(visit__campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(captures.select_related("visit__campaign"), id=capture_id)


def image(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    index = int(given[:4]) if (given := request.GET.get("slice", "")).isdecimal() else 0
    return HttpResponse(images.open_image(request.user, _capture(request, capture_id), index), "image/jpeg")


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
    images.correct_side(request.user, capture, Eye(request.POST["eye"]))
    return redirect("case", capture.visit_id)
