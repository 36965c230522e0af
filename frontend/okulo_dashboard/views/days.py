"""The list of screening days, and planning, changing or cancelling one."""

from collections.abc import Iterator, Sequence
from uuid import UUID, uuid4

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.exchange.streams import Row
from okulo.recall import days
from okulo.recall.tallies import tallies_of
from okulo.screening.models import ScreeningDay
from okulo_dashboard.day_form import ChangeDayForm, DayForm
from okulo_dashboard.http import SignedInRequest, named_in, page_of, saved
from okulo_dashboard.list_copies import Sheet, copy_of, wants_copy
from okulo_dashboard.list_filter import FilterForm

EVERYONE_IS_TOLD = gettext_lazy("Saved. Everyone booked is told by message, or else put on the list of calls.")
TABS = {"coming": gettext_lazy("To come"), "past": gettext_lazy("Past")}


def day_to_manage(request: SignedInRequest, day_id: UUID) -> ScreeningDay:
    """Finds a day that the user may change and book people on."""
    return get_object_or_404(ScreeningDay, id=day_id, campaign__in=campaigns_for(request.user, Ability.follow_up))


def listing(request: SignedInRequest) -> HttpResponseBase:
    user = request.user
    follows_up = campaigns_for(user, Ability.follow_up).exists()
    if not follows_up:
        require_anywhere(user, Ability.capture)
    form = FilterForm(request)
    form.fields["since"].label = _("From")
    if follows_up:
        form.fields["owner"].label = _("Staff")
    narrowed = form.narrowed
    today = timezone.localdate()
    is_of_the_past = narrowed.until is not None and narrowed.until < today
    tab = "past" if request.GET.get("tab", "past" if is_of_the_past else "") == "past" else "coming"
    found = ScreeningDay.objects.visible_to(user).filter(narrowed.of_days())
    if tab == "past":
        found = found.filter(date__lt=today).order_by("-date", "site__name", "opens_at", "id")
    else:
        found = found.filter(date__gte=today).order_by("date", "site__name", "opens_at", "id")
    if wants_copy(request):
        figures = (_("Places"), _("Booked"), _("Still to be told"), _("Attended"), _("Did not come"))
        header = (_("Date"), _("Opens"), _("Clinic"), _("Staff"), *figures, _("Status"))
        return copy_of(
            request, Sheet("days", _("Screening days"), found.values_list("id", flat=True), header, _rows), form
        )
    page = page_of(request, found.select_related("site").prefetch_related("staff"))
    tallies = tallies_of(page.rows)
    context = {
        "form": form,
        "tab": tab if "tab" in request.GET else "",
        "shown": tab,
        "tabs": TABS.items(),
        "page": page,
        "rows": [(day, tallies[day.id]) for day in page.rows],
        "follows_up": follows_up,
    }
    return render(request, "dashboard/days.html", context)


def _rows(ids: Sequence[UUID]) -> Iterator[Row]:
    found = ScreeningDay.objects.select_related("site").prefetch_related("staff").in_bulk(ids)
    tallies = tallies_of(list(found.values()))
    for day in map(found.__getitem__, ids):
        tally = tallies[day.id]
        staff = ", ".join(map(str, day.staff.all()))
        figures = (day.places, tally.booked, tally.untold, tally.attended, tally.missed)
        yield day.date, day.opens_at, day.site.name, staff, *figures, _("Cancelled") if day.cancelled_at else ""


def plan(request: SignedInRequest) -> HttpResponse:
    """Plans a day, afresh or like the one named in the address."""
    campaigns = require_anywhere(request.user, Ability.follow_up)
    like = named_in(ScreeningDay.objects.filter(campaign__in=campaigns), request.GET.get("like"))
    form = DayForm(request.user, request.POST or None, like)
    form.initial.pop("date", None)
    day_id = uuid4()
    if saved(form, lambda: days.plan_day(request.user, form.plan(), day_id)):
        return redirect("day", day_id)
    administered = campaigns_for(request.user, Ability.administer).first()
    return render(request, "dashboard/day_form.html", {"form": form, "administered": administered})


def change(request: SignedInRequest, day_id: UUID) -> HttpResponse:
    day = day_to_manage(request, day_id)
    if request.method != "POST":
        return render(request, "dashboard/day_form.html", {"form": ChangeDayForm(request.user, None, day), "day": day})
    with transaction.atomic():
        day = days.lock_with_people(request.user, day)
        form = ChangeDayForm(request.user, request.POST, day)
        if saved(form, lambda: _change(request, day, form.plan())):
            return redirect("day", day.id)
    return render(request, "dashboard/day_form.html", {"form": form, "day": day}, status=form.status)


def _change(request: SignedInRequest, day: ScreeningDay, changed: days.DayPlan) -> None:
    affected = days.change_day(request.user, day, changed)
    messages.success(request, EVERYONE_IS_TOLD if affected else _("Saved."))


@require_POST
def cancel(request: SignedInRequest, day_id: UUID) -> HttpResponse:
    """Cancels a day, or takes that back."""
    day = day_to_manage(request, day_id)
    if "undo" in request.POST:
        days.restore_day(request.user, day)
        messages.success(request, EVERYONE_IS_TOLD)
    else:
        days.cancel_day(request.user, day)
        messages.success(
            request, _("Cancelled. Everyone invited is told by message, or else put on the list of calls.")
        )
    return redirect("day", day.id)
