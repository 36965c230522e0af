"""The tray of photographs that wait to be matched with a person, and moving one that went to the wrong person."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for, may, require_anywhere
from okulo.common.errors import Refusal, RefusedError
from okulo.filing import corrections, tray
from okulo.filing.models import TrayEntry
from okulo.people import registering
from okulo.people.models import Person
from okulo.people.search import Match, search
from okulo.privacy.audit_trail import as_id
from okulo.screening.models import Visit
from okulo_dashboard.details_form import DetailsForm
from okulo_dashboard.http import PAGE_SIZE, SignedInRequest, named_in, page_of, saved
from okulo_dashboard.views.register import SearchForm

RECENTLY = timedelta(days=7)
MOST_RECENT = 10


@dataclass(frozen=True)
class Shown:
    """One entry of the tray, opened."""

    entry: TrayEntry
    identity: dict[str, Any]
    files: dict[str, str]

    @property
    def visits(self) -> list[Visit]:
        return list(self.entry.person.visits.all())

    @property
    def names(self) -> list[str]:
        return list(filter(None, self.files.values()))


def _opened(request: SignedInRequest, entries: Sequence[TrayEntry]) -> list[Shown]:
    details = zip(entries, tray.open_details(request.user, entries), strict=True)
    return [Shown(entry, each.get("identity", {}), each.get("files", {})) for entry, each in details]


def _ids_in(given: Sequence[str]) -> list[UUID]:
    return list(filter(None, map(as_id, given[:PAGE_SIZE])))


def waiting(request: SignedInRequest) -> HttpResponse:
    """Lists the tray, with the urgent first."""
    campaigns = require_anywhere(request.user, Ability.follow_up)
    if chosen := _ids_in(request.GET.getlist("chosen")):
        return redirect(reverse("tray-entry", args=chosen[:1], query={"also": [str(each) for each in chosen[1:]]}))
    entries = TrayEntry.objects.visible_to(request.user)
    page = page_of(request, entries.waiting().for_lists())
    matched = entries.filter(matched_at__gt=timezone.now() - RECENTLY, person__merged_into__isnull=False)
    recent = list(matched.select_related("person__merged_into").order_by("-matched_at")[:MOST_RECENT])
    context = {"page": page, "rows": _opened(request, page.rows), "recent": _opened(request, recent)}
    return render(request, "dashboard/tray.html", context | {"campaigns": campaigns})


def entry(request: SignedInRequest, entry_id: UUID) -> HttpResponse:
    """Matches one entry, and any that the address adds, with someone who is found or is added."""
    user = request.user
    first = get_object_or_404(TrayEntry.objects.visible_to(user), id=entry_id)
    ids = [entry_id, *_ids_in(request.GET.getlist("also"))]
    entries = list(TrayEntry.objects.waiting().filter(id__in=ids, campaign=first.campaign).for_lists())
    if len(entries) < len(set(ids)):
        messages.warning(request, _("These photographs have been dealt with already, or are of different campaigns."))
        return redirect("tray")
    if "person" in request.POST:
        tray.match(user, entries, _chosen_person(request, first.campaign_id))
        messages.success(request, _("Matched."))
        return redirect("tray")
    if "remove" in request.POST:
        tray.remove(user, entries)
        messages.success(request, _("The picture is deleted."))
        return redirect("tray")

    rows = _opened(request, entries)
    claimed = next((row.identity for row in rows if row.identity), {})
    details = DetailsForm(first.campaign, claimed, request.POST if "register" in request.POST else None)
    is_unchecked = details.is_valid() and request.POST["register"] != "anyway"
    doubles = registering.already_registered(user, first.campaign, details.identity) if is_unchecked else []
    if not doubles and saved(details, lambda: tray.register(user, entries, details.identity)):
        messages.success(request, _("Matched."))
        return redirect("tray")
    context = _searched(request, first.campaign_id) | {"rows": rows, "details": details, "doubles": doubles}
    if "find" not in request.POST:
        context["matches"] = doubles or tray.suggestions(user, entries[0], claimed)
    context["reads"] = may(user, Ability.grade, first.campaign_id)
    return render(request, "dashboard/tray_entry.html", context)


def _chosen_person(request: SignedInRequest, campaign_id: UUID) -> Person:
    person = named_in(Person.objects.filter(campaign=campaign_id), request.POST.get("person"))
    if person is None:
        raise RefusedError(Refusal.invalid, _("Choose someone who is on the register."))
    return person


def _searched(request: SignedInRequest, campaign_id: UUID) -> dict[str, Any]:
    form = SearchForm(request.POST if "find" in request.POST else None, label_suffix="")
    matches: list[Match] = []
    if form.is_valid():
        matches = search(request.user, [campaign_id], form.cleaned_data["text"]).matches
    return {"form": form, "matches": [each for each in matches if each.identity]}


@require_POST
def undo_match(request: SignedInRequest, entry_id: UUID) -> HttpResponse:
    """Puts matched photographs back in the tray."""
    tray.undo_match(request.user, get_object_or_404(TrayEntry.objects.visible_to(request.user), id=entry_id))
    return redirect("tray-entry", entry_id)


def move(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Moves some of a visit's pictures to another person. A reader, who may see no names, sends them to the tray."""
    user = request.user
    campaigns = campaigns_for(user, Ability.follow_up) | campaigns_for(user, Ability.grade)
    visit = get_object_or_404(Visit.objects.filter(erased=False), id=visit_id, campaign__in=campaigns)
    follows_up = may(user, Ability.follow_up, visit.campaign_id)
    captures = list(visit.captures.filter(page_of=None))
    ticked = [each for each in captures if str(each.id) in request.POST.getlist("capture")]
    if "tray" in request.POST:
        tray.send_back(user, visit, ticked)
        messages.success(request, _("The pictures are in the tray, and will be matched with the right person."))
        return redirect("tray" if follows_up else "queue")
    if "person" in request.POST and follows_up:
        target = corrections.move_pictures(user, visit, ticked, _chosen_person(request, visit.campaign_id))
        messages.success(request, _("The pictures are moved. To undo that, move them back."))
        return redirect("person", target.person_id)
    context = _searched(request, visit.campaign_id) if follows_up else {}
    names = tray.file_names(user, visit.person)
    pictures = [(each, names.get(str(each.id), "")) for each in captures]
    context |= {"visit": visit, "pictures": pictures, "ticked": captures if len(captures) == 1 else ticked}
    return render(
        request, "dashboard/move_pictures.html", context | {"reads": may(user, Ability.grade, visit.campaign_id)}
    )
