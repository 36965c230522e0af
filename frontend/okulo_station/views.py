"""The clinic's day, one visit, one photograph and the slip."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.common.errors import RefusedError
from okulo.station import clock
from okulo.station.standing import Standing, standing_of
from okulo.station.station import Station
from okulo.station.visits import still_to_come
from okulo_station import cards
from okulo_station.forms import DetailsForm, PhotoForm, WalkInForm
from okulo_station.guard import station_of
from okulo_station.slips import slip_for

# The page is drawn again at least this often, for troubles that announce nothing.
LONGEST_WAIT_SECONDS = 3
MOST_UNPLACED = 12


def _page(request: HttpRequest, name: str, seen: int, **context: Any) -> HttpResponse:  # noqa: ANN401
    """`seen` is the count of changes from before the page's facts were read, so that none is missed."""
    station = station_of(request)
    shared = {
        "seen": str(seen),
        "address": request.get_full_path(),
        "device": station.campaign.known.device,
        "troubles": list(cards.troubles(station)),
        "waiting": cards.waiting_count(station),
        "languages": settings.LANGUAGES,
        "today": clock.today(),
    }
    return render(request, f"station/{name}.html", shared | context)


def _posted(request: HttpRequest) -> Any:  # noqa: ANN401 - a form's data
    return request.POST if request.method == "POST" else None


def changes(request: HttpRequest) -> HttpResponse:
    """Answers as soon as anything has changed since the count that the page was drawn at."""
    seen = request.GET.get("seen", "")
    if seen.isdecimal():
        station_of(request).changes.wait(int(seen), LONGEST_WAIT_SECONDS)
    return HttpResponse(status=204)


def today(request: HttpRequest) -> HttpResponse:
    station = station_of(request)
    seen = station.changes.count
    form = WalkInForm(_posted(request))
    if form.is_valid():
        try:
            return redirect("visit", station.visits.check_in(form.patient()).id)
        except RefusedError as error:
            form.add_error("reference", _(str(error)))
    standings = cards.standings(station)
    latest = next((each for each in standings if each.photos), None)
    unplaced = cards.unplaced(station)[:MOST_UNPLACED]
    return _page(
        request,
        "today",
        seen,
        form=form,
        standings=standings,
        standing=latest,
        eyes=list(cards.eye_cards(latest)) if latest else [],
        unplaced=unplaced,
        is_unplaced_newest=latest is None or (unplaced and unplaced[0].photo.arrived_at > latest.last_news),
        expected=still_to_come(station.campaign.expected(), station.visits.standing(), clock.today()),
        has_day=bool(station.campaign.days_on(clock.today())),
    )


@require_POST
def check_in(request: HttpRequest, person: UUID) -> HttpResponse:
    station = station_of(request)
    patient = next((each for each in station.campaign.expected() if each.person == person), None)
    return redirect("visit", station.visits.check_in(patient).id) if patient else redirect("today")


def _standing(station: Station, visit_id: UUID) -> Standing | None:
    found = station.visits.records.get(visit_id)
    if found is None or found.is_cancelled:
        return None
    return standing_of(found, station.visits.photos_in(found), station.campaign, station.campaign.protocol())


def visit(request: HttpRequest, visit_id: UUID) -> HttpResponse:
    station = station_of(request)
    seen = station.changes.count
    standing = _standing(station, visit_id)
    if standing is None:
        return redirect("today")
    form = DetailsForm(_posted(request), initial=standing.visit.context | standing.visit.excused)
    if form.is_valid():
        station.visits.record_details(visit_id, form.context(), form.excused())
        return redirect(f"{request.path}?saved")
    since_they_came = [each for each in cards.unplaced(station) if each.photo.arrived_at > standing.visit.began_at]
    elsewhere = [each for each in cards.standings(station) if each.photos and each.last_news > standing.last_news]
    return _page(
        request,
        "visit",
        seen,
        form=form,
        standing=standing,
        eyes=list(cards.eye_cards(standing)),
        unplaced=since_they_came[:MOST_UNPLACED],
        newer=elsewhere[0].visit if elsewhere else None,
        is_saved="saved" in request.GET and not form.errors,
    )


@require_POST
def cancel(request: HttpRequest, visit_id: UUID) -> HttpResponse:
    # One that has gained a photograph meanwhile stays, and its page shows why.
    station_of(request).visits.cancel(visit_id)
    return redirect("visit", visit_id)


def photo(request: HttpRequest, photo_id: UUID) -> HttpResponse:
    station = station_of(request)
    seen = station.changes.count
    found = station.outbox.photos.get(photo_id)
    if found is None:
        return redirect("today")
    looks_like = found.check.pages[0].get("looks_like") if found.check else None
    initial = {"visit": found.visit or request.GET.get("visit"), "eye": found.eye or looks_like}
    form = PhotoForm([each.visit for each in cards.standings(station)], _posted(request), initial=initial)
    if form.is_valid():
        station.visits.correct(photo_id, form.cleaned_data["visit"], form.cleaned_data["eye"])
        return redirect("visit", form.cleaned_data["visit"].id)
    return _page(request, "photo", seen, form=form, card=cards.photo_card(found))


def thumbnail(request: HttpRequest, photo_id: UUID) -> HttpResponse:
    found = station_of(request).outbox.photos.get(photo_id)
    if found is None or not found.thumbnail:
        raise Http404
    return HttpResponse(found.thumbnail, "image/jpeg")


def slip(request: HttpRequest, visit_id: UUID) -> HttpResponse:
    station = station_of(request)
    seen = station.changes.count
    standing = _standing(station, visit_id)
    known = station.campaign.known
    if standing is None or standing.decision is None or standing.is_being_checked:
        return redirect("visit", visit_id)
    if known.wording is None or known.device is None:
        return _page(request, "slip", seen, standing=standing)
    languages = {each.code: each for each in known.wording.languages}
    wanted = (request.GET.get("language"), standing.visit.patient.language, known.device.language, "en")
    words = next(languages[code] for code in wanted if code in languages)
    printed = slip_for(standing, standing.decision, words, station.options.server)
    return _page(request, "slip", seen, standing=standing, slip=printed, slip_languages=languages.values())
