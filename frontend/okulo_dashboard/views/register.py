"""The register's front page: searching it, its possible duplicates, and adding someone to it."""

import secrets
import uuid
from base64 import b64decode, b64encode
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.care.referral_search import find_referrals
from okulo.people import registering
from okulo.people.models import Duplicate
from okulo.people.search import MOST_PAGES, PAGE_SIZE, search
from okulo.privacy.audit_trail import as_id
from okulo.vault import keys
from okulo_dashboard.details_form import DetailsForm
from okulo_dashboard.http import Page, SignedInRequest, campaign_for, page_of
from okulo_dashboard.step_lists import step_rows

SEARCHES_REMEMBERED = 20


class SearchForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("Name, phone, date of birth, record number or code"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "dir": "auto", "type": "search"}),
    )


def people(request: SignedInRequest) -> HttpResponse:
    """Searches the register. The address holds only a token, so Back works and no name reaches a history or a log."""
    campaigns = require_anywhere(request.user, Ability.follow_up)
    form = SearchForm(request.POST or None, initial={"text": _recall(request)}, label_suffix="")
    if form.is_valid():
        return redirect(reverse("people", query={"search": _remember(request, form.cleaned_data["text"])}))
    context: dict[str, object] = {"form": form, "campaigns": campaigns}
    coordinated = campaigns_for(request.user, Ability.coordinate)
    context["held"] = [(each, each.held_rows.waiting().count()) for each in coordinated]
    if text := form.initial["text"]:
        pages = {str(number): number for number in range(1, MOST_PAGES + 1)}
        number = pages.get(request.GET.get("page", ""), 1)
        found = search(request.user, [campaign.id for campaign in campaigns], text, number)
        following = number + 1 if found.has_more and number < MOST_PAGES else None
        context |= {"found": found, "page": Page(found.matches, number - 1 or None, following)}
    else:
        pairs = Duplicate.objects.filter(campaign__in=campaigns).select_related("earlier", "later", "campaign")
        context["page"] = page_of(request, pairs.order_by("id"))
    return render(request, "dashboard/people.html", context)


def referred(request: SignedInRequest) -> HttpResponse:
    """Lets hospital staff search in the same way, among those referred to them, for someone who has no letter."""
    user = request.user
    campaigns = require_anywhere(user, Ability.receive_referrals)
    form = SearchForm(request.POST or None, initial={"text": _recall(request)}, label_suffix="")
    if form.is_valid():
        return redirect(reverse("find-referral", query={"search": _remember(request, form.cleaned_data["text"])}))
    text = form.initial["text"]
    ids = find_referrals(user, [campaign.id for campaign in campaigns], text) if text else []
    context = {"form": form, "rows": step_rows(user, ids[:PAGE_SIZE], "search"), "has_more": len(ids) > PAGE_SIZE}
    return render(request, "dashboard/find_referral.html", context)


def _remember(request: SignedInRequest, text: str) -> str:
    """Keeps a search, sealed, until the user signs out."""
    token = secrets.token_urlsafe(6)
    sealed = b64encode(keys.seal(text.encode(errors="replace"), f"search/{token}")).decode()
    request.session["searches"] = [*request.session.get("searches", []), [token, sealed]][-SEARCHES_REMEMBERED:]
    return token


def _recall(request: SignedInRequest) -> str:
    token = request.GET.get("search")
    sealed = dict(request.session.get("searches", [])).get(token)
    return keys.unseal(b64decode(sealed), f"search/{token}").decode() if sealed else ""


def add(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Adds one person, after showing anyone who may be them."""
    campaign = campaign_for(request, campaign_id, Ability.follow_up)
    form = DetailsForm(campaign, {}, request.POST or None)
    # The page carries a ticket from which the id is made, so a form that is sent twice adds one person.
    ticket = as_id(request.POST.get("ticket", "")) or uuid.uuid4()
    person_id = registering.id_from_ticket(campaign, ticket)
    known = []
    if form.is_valid():
        if "anyway" not in request.POST and not campaign.people.filter(id=person_id).exists():
            known = registering.already_registered(request.user, campaign, form.identity)
        if not known:
            return redirect("person", registering.register_person(request.user, campaign, form.identity, person_id).id)
    context = {"campaign": campaign, "form": form, "ticket": ticket, "known": known}
    return render(request, "dashboard/add_person.html", context)
