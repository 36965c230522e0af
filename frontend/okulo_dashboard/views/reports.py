"""A campaign's Report tab: its measures, the people behind each, and the workbook."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability
from okulo.campaigns.models import Campaign
from okulo.exchange.streams import Row, workbook_chunks
from okulo.people.name_lists import open_for_screen
from okulo.reporting.ledger import Ledger, NotReadyError
from okulo.reporting.measures import MEASURES, Answer, Measure, Unit
from okulo.reporting.people_behind import people_behind
from okulo.reporting.programme_report import filters_in_words, findings_of, note_export, report_sheets
from okulo.reporting.snapshots import ledger_of
from okulo.reporting.tallies import Entries, Selection, Tally, entries_behind
from okulo_dashboard.http import SignedInRequest, campaign_for, download, page_of
from okulo_dashboard.list_copies import Sheet, copy_of, wants_copy
from okulo_dashboard.listed_people import listed, person_header
from okulo_dashboard.report_forms import SelectionForm, usual_periods

ALL_MEASURES = list(MEASURES.values())


def _page_about(campaign: Campaign, form: SelectionForm, ledger: Ledger | None) -> dict[str, Any]:
    context = {"campaign": campaign, "form": form, "periods": usual_periods()}
    if ledger:
        selection = form.selection()
        context |= {"period": selection.period, "filters": filters_in_words(campaign, selection), "ledger": ledger}
        context["as_of"] = ledger.at if ledger.is_snapshot else None
    return context


def _without_figures(request: SignedInRequest, campaign: Campaign, form: SelectionForm) -> HttpResponse:
    """Shows the form, with its errors or else the news that the figures are still being worked out."""
    return render(request, "dashboard/report.html", _page_about(campaign, form, None))


def report(request: SignedInRequest, campaign_id: UUID, *, in_full: bool = False) -> HttpResponseBase:
    """Shows every measure, and in full its breakdowns too. A POST gives the same as a workbook."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    form = SelectionForm(campaign, request.GET)
    wants_file = request.method == "POST"
    if form.is_valid():
        with suppress(NotReadyError):
            ledger = ledger_of(campaign)
            selection = form.selection()
            findings = findings_of(campaign, ledger, ALL_MEASURES, selection, broken_down=in_full or wants_file)
            if wants_file:
                sheets = report_sheets(campaign, ledger, selection, findings)
                name = note_export(request.user, campaign, "report", selection.period, "xlsx")
                return download(name, workbook_chunks(sheets))
            template = "dashboard/report_in_full.html" if in_full else "dashboard/report.html"
            return render(request, template, _page_about(campaign, form, ledger) | {"findings": findings})
    return _without_figures(request, campaign, form)


def measure(request: SignedInRequest, campaign_id: UUID, name: str) -> HttpResponseBase:
    """Shows one measure by group, and the people who gave one answer."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    if name not in MEASURES:
        raise Http404
    form = SelectionForm(campaign, request.GET)
    if form.is_valid():
        with suppress(NotReadyError):
            return _measure(request, campaign, MEASURES[name], form)
    return _without_figures(request, campaign, form)


def _measure(request: SignedInRequest, campaign: Campaign, shown: Measure, form: SelectionForm) -> HttpResponseBase:
    ledger = ledger_of(campaign)
    selection = form.selection()
    by_name = {each.name.lower(): each for each in Answer if each}
    answer = by_name.get(request.GET.get("answer", ""), shown.of_concern)
    entries = entries_behind(ledger, shown, selection, answer)
    if wants_copy(request):
        return copy_of(request, _sheet(request.user, campaign, shown, selection, answer, entries))
    [finding] = findings_of(campaign, ledger, [shown], selection, broken_down=True)
    page = page_of(request, entries)
    counted = people_behind(request.user, campaign, page.rows)
    identities = open_for_screen(request.user, [each.person for each in counted if each.person], "report")
    context = {
        "finding": finding,
        "answer": answer.name.lower(),
        "answers": _answers(shown, finding.tally),
        "page": page,
        "people": [(each, identities[each.person.id] if each.person else {}) for each in counted],
    }
    return render(request, "dashboard/report_measure.html", _page_about(campaign, form, ledger) | context)


def _answers(shown: Measure, tally: Tally) -> dict[str, tuple[object, int]]:
    return {each.name.lower(): (shown.label_of(each), getattr(tally, each.name.lower())) for each in Answer if each}


def _sheet(
    user: User, campaign: Campaign, shown: Measure, selection: Selection, answer: Answer, entries: Entries
) -> Sheet:
    # The register is counted on one day, so its entries have no date of their own.
    dated = [] if shown.unit == Unit.PEOPLE else [_("Date")]
    header = (*person_header(), *dated)

    def rows_of(batch: Sequence[tuple[UUID, date]]) -> Iterator[Row]:
        counted = people_behind(user, campaign, batch)
        named = listed(user, [each.person for each in counted if each.person], "report", is_copy=True)
        for each in counted:
            cells = (*named[each.person.id].cells(), each.day) if each.person else [None] * len(header)
            yield cells[: len(header)]

    days = " \N{EN DASH} ".join(date_format(day, "j M Y") for day in (selection.period.first, selection.period.last))
    groups = [group for _by, group in filters_in_words(campaign, selection)]
    title = " · ".join([f"{shown.label}: {shown.label_of(answer)}", days, *groups])
    return Sheet(f"{shown.name}-{answer.name.lower()}", title, entries, header, rows_of)
