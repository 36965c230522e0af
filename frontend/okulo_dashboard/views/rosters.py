"""A roster's preview and import, and the rows that an import left for someone to settle."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.common.tables import HEADER_WITHIN
from okulo.exchange.roster import drafts, review
from okulo.exchange.roster.columns import COLUMNS
from okulo.exchange.roster.outcomes import Outcome, Why
from okulo.exchange.roster.report import UNTIDY, Summary, notes_on
from okulo.exchange.roster.sheet import Options
from okulo.people import matching, registering
from okulo.people.details import described
from okulo.people.identity import Identity
from okulo.people.models import DraftStage, HeldRow, Person, RosterDraft
from okulo_dashboard.details_form import DetailsForm
from okulo_dashboard.http import PAGE_SIZE, Page, SignedInRequest, campaign_for, page_of


class ReadingForm(forms.Form):
    """Asks how a roster is to be read, where the file can't say or was misread."""

    heading_row = forms.IntegerField(
        label=gettext_lazy("Row of the headings, or 0 for none"), required=False, min_value=0, max_value=HEADER_WITHIN
    )
    date_order = forms.ChoiceField(
        label=gettext_lazy("Dates are written"),
        required=False,
        choices=[
            ("", gettext_lazy("Not stated")),
            ("day_first", gettext_lazy("Day first")),
            ("month_first", gettext_lazy("Month first")),
        ],
    )
    encoding = forms.ChoiceField(
        label=gettext_lazy("A CSV file's text is"),
        required=False,
        choices=[
            ("utf-8-sig", "UTF-8"),
            ("cp1252", gettext_lazy("Windows, Western")),
            ("cp1256", gettext_lazy("Windows, Arabic")),
            ("utf-16", gettext_lazy("Unicode text (UTF-16)")),
        ],
    )
    overwrite = forms.BooleanField(
        label=gettext_lazy("Where the register and the file differ, take the file's details"), required=False
    )

    def __init__(self, draft: RosterDraft, summary: Summary, data: QueryDict | None) -> None:
        self.summary = summary
        found = {"heading_row": summary.heading_row, "date_order": summary.date_order}
        initial = (
            {"encoding": Options.encoding}
            | draft.options
            | {name: each for name, each in found.items() if each is not None}
        )
        super().__init__(data, initial=initial, label_suffix="")
        for number, column in enumerate(summary.columns, 1):
            choices = [("", _("Leave out")), *COLUMNS.items()]
            label = column.heading or str(number)
            self.fields[str(number)] = forms.ChoiceField(
                choices=choices, initial=column.holds, label=label, required=False
            )

    def settings(self) -> list[forms.BoundField]:
        return [self[name] for name in self.base_fields]

    def columns(self) -> list[tuple[forms.BoundField, str]]:
        return [(self[str(number)], column.example) for number, column in enumerate(self.summary.columns, 1)]

    def options(self) -> Options:
        given = self.cleaned_data
        is_another_table = "heading_row" in self.changed_data or "encoding" in self.changed_data
        keeps_columns = not is_another_table or any(name.isdecimal() for name in self.changed_data)
        return Options(
            encoding=given["encoding"] or Options.encoding,
            heading_row=given["heading_row"],
            columns={name: given[name] for name in given if name.isdecimal() and name in self.data and keeps_columns},
            date_order=given["date_order"] or None,
            overwrite=given["overwrite"],
        )


def _draft(request: SignedInRequest, campaign_id: UUID, draft_id: UUID) -> RosterDraft:
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    return get_object_or_404(campaign.roster_drafts.defer("sealed_file", "sealed_report"), id=draft_id)


def preview(request: SignedInRequest, campaign_id: UUID, draft_id: UUID) -> HttpResponse:
    """Shows what will happen to each row, or has. A POST reads the file another way, or imports it."""
    draft = _draft(request, campaign_id, draft_id)
    context: dict[str, Any] = {"campaign": draft.campaign, "draft": draft}
    if draft.stage in drafts.WAITING:
        return render(request, "dashboard/roster_progress.html", context)
    tag = request.GET.get("show", "")
    given = request.GET.get("page", "")
    number = max(int(given[:6]), 1) if given.isdecimal() else 1
    summary, rows = drafts.open_report(request.user, draft, tag, (number - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    is_settable = draft.stage == DraftStage.PREVIEWED and "encoding" in request.POST
    form = ReadingForm(draft, summary, request.POST if is_settable else None)
    if request.method == "POST" and not form.errors:
        # What is imported is always what was previewed.
        if form.is_bound and ("read" in request.POST or form.has_changed()):
            drafts.preview_again(request.user, draft, form.options())
            messages.info(request, _("The file was read again. Nothing is imported yet."))
        else:
            drafts.import_draft(request.user, draft)
        return redirect("roster", campaign_id, draft_id)
    known = Person.objects.in_bulk([row.person_id for row in rows if row.person_id])
    shown = [(row, notes_on(row), known.get(row.person_id)) for row in rows[:PAGE_SIZE]]
    tiles = [(outcome.value, outcome.label, summary.counts.get(outcome, 0)) for outcome in Outcome]
    context |= {
        "form": form,
        "summary": summary,
        "is_imported": draft.stage == DraftStage.IMPORTED,
        "tag": tag,
        "tiles": [
            ("", _("Rows"), sum(summary.counts.values())),
            *tiles,
            (UNTIDY, _("With a cell not taken"), summary.untidy),
        ],
        "page": Page(shown, number - 1 or None, number + 1 if len(rows) > PAGE_SIZE else None),
    }
    return render(request, "dashboard/roster.html", context)


def progress(request: SignedInRequest, campaign_id: UUID, draft_id: UUID) -> HttpResponse:
    draft = _draft(request, campaign_id, draft_id)
    return render(request, "dashboard/roster_progress.html#progress", {"campaign": draft.campaign, "draft": draft})


def held_rows(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    page = page_of(request, campaign.held_rows.waiting())
    identities = review.open_rows(request.user, list(page.rows))
    rows = [(row, identity, Why(row.why).label) for row, identity in zip(page.rows, identities, strict=True)]
    return render(request, "dashboard/held_rows.html", {"campaign": campaign, "page": page, "rows": rows})


def held_row(request: SignedInRequest, campaign_id: UUID, row_id: UUID) -> HttpResponse:
    """Shows a row beside the people whom it may be, and settles it. The next row follows."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    row = get_object_or_404(campaign.held_rows, id=row_id)
    if row.settled_at:
        messages.info(request, _("This row has been settled already."))
        return _next_row(campaign)
    if "leave_out" in request.POST:
        review.leave_out(request.user, row)
        return _next_row(campaign)
    [identity] = review.open_rows(request.user, [row])
    form = DetailsForm(campaign, identity, request.POST or None)
    # Someone who is registered has a name already.
    form.fields["name"].required = "new" in request.POST
    if form.is_valid():
        try:
            person = _settle(request, row, form.identity)
        except RefusedError as error:
            if error.refusal != Refusal.invalid:
                raise
            form.add_error(None, str(error))
        else:
            messages.success(request, _("Row %(row)s is now %(code)s.") % {"row": row.line, "code": person.code})
            return _next_row(campaign)
    known = registering.already_registered(request.user, campaign, identity)
    context = {
        "campaign": campaign,
        "row": row,
        "why": Why(row.why).label,
        "form": form,
        "details": described(identity, campaign),
        "known": [(each.person, described(each.identity, campaign)) for each in known],
    }
    return render(request, "dashboard/held_row.html", context)


def _settle(request: SignedInRequest, row: HeldRow, identity: Identity) -> Person:
    if "new" in request.POST:
        return review.add_as_new(request.user, row, identity)
    code = request.POST.get("same") or request.POST.get("code", "")
    people = matching.people_matching(row.campaign_id, matching.with_code(code))
    if len(people) != 1:
        raise RefusedError(Refusal.invalid, _("Give the code of another person in this campaign."))
    return review.join(request.user, row, identity, people[0], overwrite="overwrite" in request.POST)


def _next_row(campaign: Campaign) -> HttpResponse:
    row = campaign.held_rows.waiting().first()
    return redirect("held-row", campaign.id, row.id) if row else redirect("held-rows", campaign.id)
