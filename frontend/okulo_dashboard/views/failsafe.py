"""The lists of everything that is overdue or stuck."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.campaigns.access import Ability, require_anywhere
from okulo.care.models import NextStep
from okulo.exchange.streams import Row
from okulo.grading.models import Case
from okulo.reporting.failsafe import Check, checks
from okulo_dashboard.http import SignedInRequest, page_of, quick_count
from okulo_dashboard.list_copies import Sheet, copy_of, wants_copy
from okulo_dashboard.list_filter import FilterForm
from okulo_dashboard.step_lists import step_rows, step_sheet
from okulo_dashboard.views.letters import write_to_list


def lists(request: SignedInRequest) -> HttpResponseBase:
    user = request.user
    require_anywhere(user, Ability.follow_up)
    form = FilterForm(request)
    found = checks(user, form.narrowed)
    tabs = [(name, check.label, quick_count(check.rows)) for name, check in found.items()]
    first_with_work = next((name for name, _label, count in tabs if count != "0"), "unread")
    tab = request.GET["tab"] if request.GET.get("tab") in found else first_with_work
    check = found[tab]
    of_cases = check.rows.model is Case
    if of_cases:
        form.fields["since"].label = _("Photographed from")
    elif "write" in request.GET:
        return write_to_list(request, check.rows, check.label)
    if wants_copy(request):
        sheet = _case_sheet(tab, check) if of_cases else step_sheet(user, tab, check.label, check.rows)
        return copy_of(request, sheet, form)
    page = page_of(request, check.rows if of_cases else check.rows.values_list("pk", flat=True))
    context = {
        "form": form,
        "may_write": not of_cases,
        "tabs": tabs,
        "tab": tab,
        "check": check,
        "page": page,
        "of_cases": of_cases,
        "rows": [] if of_cases else step_rows(user, page.rows, tab),
        "some_are_hidden": NextStep.objects.hidden_from(user).exists(),
    }
    return render(request, "dashboard/failsafe.html", context)


def _case_sheet(name: str, check: Check) -> Sheet:
    """Lists cases by their codes alone, as readers see them."""

    def rows_of(ids: Sequence[UUID]) -> Iterator[Row]:
        for case in check.rows.filter(pk__in=ids):
            waits = (case.get_priority_display(), case.get_awaited_read_display())
            yield case.visit.code, *waits, timezone.localdate(case.captured_at), case.campaign.name

    header = (_("Code"), _("Priority"), _("Needs"), _("Photographed"), _("Campaign"))
    return Sheet(name, check.label, check.rows.values_list("pk", flat=True), header, rows_of)
