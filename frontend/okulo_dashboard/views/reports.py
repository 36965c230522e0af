"""A campaign's Report tab: its measures, the people behind each, and the files that they leave in."""

import json
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.streams import csv_chunks, workbook_chunks
from okulo.people.name_lists import open_for_screen
from okulo.reporting import dhis2
from okulo.reporting.ledger import Ledger, NotReadyError
from okulo.reporting.measures import MEASURES, Answer, Measure
from okulo.reporting.people_behind import code_rows, people_behind
from okulo.reporting.programme_report import filters_in_words, findings_of, report_sheets
from okulo.reporting.snapshots import ledger_of
from okulo.reporting.tallies import Selection, Tally, entries_behind
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered, campaign_for, download, page_of
from okulo_dashboard.report_forms import Dhis2Form, SelectionForm, usual_periods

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
                return download(_note_export(request, campaign, "report", selection, "xlsx"), workbook_chunks(sheets))
            template = "dashboard/report_in_full.html" if in_full else "dashboard/report.html"
            return render(request, template, _page_about(campaign, form, ledger) | {"findings": findings})
    return _without_figures(request, campaign, form)


def _note_export(request: SignedInRequest, campaign: Campaign, what: str, selection: Selection, suffix: str) -> str:
    """Records a download, and gives its file's name."""
    name = f"{what}-{selection.period.first}-to-{selection.period.last}.{suffix}"
    log.record(Action.EXPORTED, request.user, campaign.id, campaign.id, name)
    return name


def measure(request: SignedInRequest, campaign_id: UUID, name: str) -> HttpResponseBase:
    """Shows one measure by group, and the people who gave one answer. A POST gives all of those, by code."""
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
    answers = {each.name.lower(): each for each in Answer if each}
    answer = answers.get(request.GET.get("answer", ""), shown.of_concern)
    entries = entries_behind(ledger, shown, selection, answer)
    if request.method == "POST":
        name = _note_export(request, campaign, f"{shown.name}-{answer.name.lower()}", selection, "csv")
        return download(name, csv_chunks(code_rows(request.user, campaign, entries)))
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
    labels = {"yes": shown.yes, "no": shown.no, "too_early": _("Too early to say"), "left_out": _("Left out")}
    return {name: (label, getattr(tally, name)) for name, label in labels.items()}


def to_dhis2(request: SignedInRequest, campaign_id: UUID) -> HttpResponseBase:
    """Offers a period's counts as a DHIS2 data value set."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    ids = dhis2.ids_of(campaign)
    periods = dhis2.periods_to(timezone.localdate())
    if request.method == "POST" and ids:
        code = request.POST.get("period", "")
        if code not in periods:
            raise RefusedError(Refusal.invalid)
        _label, period = periods[code]
        try:
            values = dhis2.data_value_set(ids, ledger_of(campaign), code, period)
        except NotReadyError:
            messages.warning(request, _("The figures are being worked out. Try again in a few minutes."))
            return redirect("report-dhis2", campaign.id)
        name = _note_export(request, campaign, "dhis2", Selection(period), "json")
        return download(name, [json.dumps(values, indent=1).encode()], "application/json")
    may_set_up = may(request.user, Ability.administer, campaign.id)
    context = {"campaign": campaign, "is_set_up": bool(ids), "periods": periods, "may_set_up": may_set_up}
    return render(request, "dashboard/report_dhis2.html", context)


def dhis2_ids(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows and saves the ids that the programme's DHIS2 uses."""
    campaign = administered(request, campaign_id)
    with stale.held(request, campaign):
        form = Dhis2Form(campaign, request.POST or None)
        if form.is_valid():
            dhis2.save_ids(request.user, campaign, form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("report-dhis2", campaign.id)
    return render(request, "dashboard/report_dhis2_ids.html", {"campaign": campaign, "form": form}, status=form.status)
