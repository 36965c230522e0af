"""Imports a folder of camera files: its preview, each of its files, and undoing it."""

import uuid
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, may
from okulo.clinical.context import ACUITIES
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_identity import identify
from okulo.common.file_uploads import MOST_LIVE_FILES, check_file
from okulo.common.image_files import is_clutter, is_clutter_path
from okulo.filing import imports
from okulo.filing.placement import Placement
from okulo.filing.placing import place_file
from okulo.filing.preview import guessed_pattern, preview_files, save_pattern
from okulo.screening.intake import Sender
from okulo_dashboard.folder_forms import CameraFileForm, OpeningsForm, PatternForm, PreviewForm, fields_for
from okulo_dashboard.http import SignedInRequest, administered, named_in, page_of
from okulo_vision.photo import UnreadableImageError


def _checked(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise RefusedError(Refusal.invalid, str(next(iter(form.errors.values()))[0]))
    return form.cleaned_data


@require_POST
def openings(request: SignedInRequest, campaign_id: uuid.UUID) -> HttpResponse:
    """Reads the headers of some of a folder's files. Nothing is stored."""
    administered(request, campaign_id)
    form = OpeningsForm(request.POST, request.FILES)
    _checked(form)
    return JsonResponse({"facts": form.facts()})


@require_POST
def preview(request: SignedInRequest, campaign_id: uuid.UUID) -> HttpResponse:
    """Gives the table of people, visits and sides, and for the script, what to send with each visit's files."""
    campaign = administered(request, campaign_id)
    given = _checked(PreviewForm(request.POST, request.FILES))
    wanted = [at for at, file in enumerate(given["facts"]) if not is_clutter_path(file.path)]
    places = [at for at in wanted if not given["facts"][at].is_empty]
    files = [given["facts"][at] for at in places]
    found = preview_files(request.user, campaign, files, given["pattern"])
    totals = found.totals() | {"ignored": len(given["facts"]) - len(files)}
    context = {"visits": found.visits, "totals": totals, "acuities": ACUITIES}
    common = {"live": "on" if len(files) <= MOST_LIVE_FILES else ""}
    visits: list[list[dict[str, object]]] = [
        [{"at": places[at], "fields": fields_for(found.identities[at]) | common} for at in visit.positions]
        for visit in found.visits
    ]
    rounds = found.rounds()
    # Empty files make no visit. They are sent last all the same, so that the report names each as refused.
    if empty := [at for at in wanted if given["facts"][at].is_empty]:
        identities = identify([given["facts"][at] for at in empty], given["pattern"])
        rounds.append([len(visits)])
        visits.append([{"at": at, "fields": fields_for(each)} for at, each in zip(empty, identities, strict=True)])
    batch = uuid.uuid4()
    answer = {
        "html": render_to_string("dashboard/folder_preview.html", context, request),
        "pattern": given["pattern"].text if given["pattern"] else guessed_pattern(files, found.identities),
        "visits": visits,
        "rounds": rounds,
        "batch": batch,
        "address": reverse("import", args=[campaign.id, batch]),
    }
    return JsonResponse(answer)


@require_POST
def pattern(request: SignedInRequest, campaign_id: uuid.UUID) -> HttpResponse:
    """Saves a pattern of file names for a camera."""
    campaign = administered(request, campaign_id)
    given = _checked(PatternForm(request.POST))
    camera = named_in(campaign.camera_set.all(), request.POST.get("camera"))
    if camera is None:
        raise RefusedError(Refusal.invalid, _("Choose the camera first."))
    save_pattern(request.user, camera, given["pattern"])
    return JsonResponse({"pattern": camera.file_pattern, "message": _("Saved.")})


@require_POST
def camera_file(request: SignedInRequest, campaign_id: uuid.UUID) -> HttpResponse:
    """Takes one file of a folder that the page is uploading."""
    campaign = administered(request, campaign_id)
    form = CameraFileForm(request.POST, request.FILES)
    file = _checked(form)["file"]
    if is_clutter(file.name):
        return JsonResponse({"outcome": "ignored"})
    content = file.read()
    try:
        check_file(content)
    except UnreadableImageError as error:
        raise RefusedError(Refusal.invalid, str(error)) from error
    placed = place_file(Sender(request.user, campaign.id), form.claim(content), content)
    if placed.capture is None:
        raise RefusedError(Refusal.conflict, _("This picture was deleted here, or its person's records were erased."))
    return JsonResponse({"outcome": _outcome(placed)})


def _outcome(placed: Placement) -> str:
    if placed.duplicate:
        return "mended" if placed.mended else "known"
    return "tray" if placed.doubt else "sent"


def one_import(request: SignedInRequest, campaign_id: uuid.UUID, import_id: uuid.UUID) -> HttpResponse:
    """Lists an import's visits, and undoes it."""
    campaign = administered(request, campaign_id)
    batch = get_object_or_404(campaign.imports.select_related("sender", "device"), id=import_id)
    is_undoing = request.method == "POST"
    if is_undoing and imports.undo_import(request.user, batch, imports.UNDONE_AT_ONCE):
        messages.success(request, _("The import is undone. The same files can be imported again."))
        return redirect("import", campaign.id, batch.id)
    visits = imports.visits_of(batch)
    listed = visits.select_related("site", "camera", "case").prefetch_related("captures").order_by("captured_at", "id")
    context = {
        "campaign": campaign,
        "batch": batch,
        "page": page_of(request, listed),
        "count": visits.count(),
        "read": visits.filter(readings__reader__isnull=False).distinct().count(),
        "is_undoing": is_undoing,
        "is_doctor": may(request.user, Ability.adjudicate, campaign.id),
    }
    return render(request, "dashboard/import.html", context)
