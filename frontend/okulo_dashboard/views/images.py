"""A case's pictures: showing them, and what a reader can do about one."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for
from okulo.care.referred_visits import open_referred_image
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import opinions
from okulo.pictures import images, originals, sides, stray_pictures
from okulo.screening.models import BOTH_EYES, Capture
from okulo_dashboard.case_saving import require_same_reader
from okulo_dashboard.http import SignedInRequest, download
from okulo_dashboard.views.case import readable
from okulo_vision.file_types import suffix_of
from okulo_vision.kept_image import unpack
from okulo_vision.outputs import LESIONS


def _capture(request: SignedInRequest, capture_id: UUID) -> Capture:
    require_same_reader(request)
    captures = Capture.objects.filter(visit__campaign__in=campaigns_for(request.user, Ability.grade))
    return get_object_or_404(captures.select_related("visit__campaign"), id=capture_id)


def _back_to_case(request: SignedInRequest, visit_id: UUID, **more: str) -> HttpResponse:
    """Returns to a case with the queue's filters, so that the reader goes on as before."""
    return redirect(reverse("case", args=[visit_id], query=request.GET.dict() | more))


def image(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Gives a photograph, or one slice of a volume."""
    capture = _capture(request, capture_id)
    jpeg = images.open_image(request.user, capture, _slice(request), uncover="uncover" in request.GET)
    return HttpResponse(jpeg, "image/jpeg")


def referral_image(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Gives the same to whoever may see the referral that it goes with."""
    capture = get_object_or_404(Capture.objects.select_related("visit"), id=capture_id)
    return HttpResponse(open_referred_image(request.user, capture, _slice(request)), "image/jpeg")


def _slice(request: SignedInRequest) -> int:
    given = request.GET.get("slice", "")
    return int(given[:4]) if given.isdecimal() else 0


def heat_map(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Gives the layer that shows where the model looked."""
    return HttpResponse(opinions.open_heat_map(request.user, _capture(request, capture_id)), "image/png")


def lesion_layer(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Gives the layer of a lesion map that shows one kind of lesion."""
    packed = opinions.open_lesion_layers(request.user, _capture(request, capture_id))
    layers = dict(zip(LESIONS, unpack(packed), strict=True))
    kind = request.GET.get("kind")
    if kind not in layers:
        raise RefusedError(Refusal.invalid)
    return HttpResponse(layers[kind], "image/png")


@require_POST
def side(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Moves a picture to an eye."""
    capture = _capture(request, capture_id)
    if request.POST.get("eye") not in BOTH_EYES:
        raise RefusedError(Refusal.invalid)
    sides.correct_side(request.user, capture, request.POST["eye"])
    return _back_to_case(request, capture.visit_id)


@require_POST
def confirm_sides(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Takes a reader's word for the side of each picture that came with none."""
    visit = readable(request, visit_id)
    fields = {capture.id: f"side-{capture.id}" for capture in sides.propose_sides(visit)}
    chosen = {capture_id: request.POST[name] for capture_id, name in fields.items() if name in request.POST}
    sides.confirm_sides(request.user, visit, chosen)
    return _back_to_case(request, visit.id, sides=str(visit.id))


@require_POST
def original(request: SignedInRequest, capture_id: UUID) -> HttpResponseBase:
    """Gives the file as it was received."""
    capture = _capture(request, capture_id)
    content = originals.open_original(request.user, capture)
    return download(f"{capture.visit.code}-{capture.eye}{suffix_of(content)}", [content])


@require_POST
def analyse_again(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Has a picture made and analysed afresh from its file."""
    capture = _capture(request, capture_id)
    originals.analyse_again(request.user, capture)
    messages.success(request, _("The file will be analysed again. Anything new sends the case back to a reader."))
    return _back_to_case(request, capture.visit_id)


@require_POST
def confirm_retina(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Uncovers a picture for everyone, or undoes that."""
    capture = _capture(request, capture_id)
    if "undo" in request.POST:
        stray_pictures.cover_again(request.user, capture)
    else:
        stray_pictures.confirm_retina(request.user, capture)
    return _back_to_case(request, capture.visit_id)


@require_POST
def delete_picture(request: SignedInRequest, capture_id: UUID) -> HttpResponse:
    """Asks whether to delete a picture, and then deletes it."""
    capture = _capture(request, capture_id)
    if "sure" not in request.POST:
        return render(request, "dashboard/delete_picture.html", {"capture": capture})
    stray_pictures.delete_picture(request.user, capture)
    messages.success(request, _("The picture is deleted."))
    return _back_to_case(request, capture.visit_id)
