from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, may, require_anywhere
from okulo.care.models import FollowUp
from okulo.care.rules import REFERRALS
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import LANGUAGES
from okulo.people import matching
from okulo.people.identity import correct_identity, lock_person, open_identity, refuse_if_erased
from okulo.people.models import Duplicate, Person
from okulo.privacy import erasure, merging
from okulo.screening.context import context_facts
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput, SignedInRequest, page_of


class SearchForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("Code, full name, phone or record number"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "dir": "auto"}),
    )


class IdentityForm(stale.VersionedForm, forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=500, widget=forms.TextInput({"dir": "auto"}))
    phone = forms.CharField(
        label=gettext_lazy("Phone"), max_length=40, required=False, widget=forms.TextInput({"dir": "ltr"})
    )
    date_of_birth = forms.DateField(label=gettext_lazy("Date of birth"), required=False, widget=DateInput())
    reference = forms.CharField(label=gettext_lazy("Record number"), max_length=500, required=False)
    email = forms.EmailField(label=gettext_lazy("Email"), required=False)
    language = forms.ChoiceField(label=gettext_lazy("Language"), choices=[("", "—"), *LANGUAGES], required=False)

    def __init__(self, identity: dict[str, Any], data: QueryDict | None = None) -> None:
        super().__init__(data, initial={name: identity.get(name) for name in self.base_fields}, label_suffix="")


def person_for(request: SignedInRequest, person_id: UUID) -> Person:
    person = get_object_or_404(Person, id=person_id, campaign__in=campaigns_for(request.user, Ability.follow_up))
    return person.merged_into or person


def search(request: SignedInRequest) -> HttpResponse:
    """By POST, so that a name never reaches an address bar, a history or a log."""
    campaigns, found = require_anywhere(request.user, Ability.follow_up), None
    form = SearchForm(request.POST or None, label_suffix="")
    if form.is_valid():
        found = [each for campaign in campaigns for each in matching.search(campaign.id, form.cleaned_data["text"])]
        for person in found:
            log.record(Action.PERSON_SOUGHT, request.user, person.campaign_id, person.id)
        if len(found) == 1:
            return redirect("person", found[0].id)
    duplicates = (
        Duplicate.objects.filter(campaign__in=campaigns).select_related("earlier", "later", "campaign").order_by("id")
    )
    return render(
        request, "dashboard/people.html", {"form": form, "found": found, "page": page_of(request, duplicates)}
    )


def history(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    log.record(Action.PERSON_VIEWED, request.user, person.campaign_id, person.id)
    visits = person.visits.select_related("site", "camera", "worker").order_by("-captured_at")
    entries = [
        {
            "visit": visit,
            "facts": context_facts(visit),
            "final": None if visit.unread else next((each for each in visit.final_grades.all() if each.latest), None),
        }
        for visit in visits.prefetch_related("final_grades__reading__eyes", "follow_ups__facility")
    ]
    context = {
        "person": person,
        "entries": entries,
        "duplicates": merging.pairs_of(person),
        "doubles": merging.possible_doubles(person).items(),
        "reads": may(request.user, Ability.grade, person.campaign_id),
        "administers": may(request.user, Ability.administer, person.campaign_id),
        "referred": FollowUp.objects.filter(visit__person=person, outcome="", kind__in=REFERRALS).exists(),
    }
    return render(request, "dashboard/person.html", context)


@require_POST
def identity(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    if "name" not in request.POST:
        form = IdentityForm(open_identity(request.user, person))
        return render(request, "dashboard/identity.html", {"person": person, "form": form})
    with transaction.atomic():
        person = lock_person(person.id)
        refuse_if_erased(person)
        form = IdentityForm(person.unseal_json("identity"), request.POST)
        if form.is_valid():
            correct_identity(request.user, person, {name: value for name, value in form.cleaned_data.items() if value})
            messages.success(request, _("Saved."))
            return redirect("person", person.id)
        if form.is_stale:
            # The form now shows what a colleague saved.
            log.record(Action.IDENTITY_VIEWED, request.user, person.campaign_id, person.id)
    return render(request, "dashboard/identity.html", {"person": person, "form": form}, status=form.status)


@require_POST
def same_as(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    others = matching.people_matching(person.campaign_id, matching.with_code(request.POST.get("code", "")))
    return redirect("duplicate", merging.propose(request.user, person, others[0] if len(others) == 1 else person).id)


def duplicate(request: SignedInRequest, duplicate_id: int) -> HttpResponse:
    pair = get_object_or_404(Duplicate, id=duplicate_id, campaign__in=campaigns_for(request.user, Ability.follow_up))
    if request.POST.get("action") == "merge":
        return redirect("person", merging.merge(request.user, pair).id)
    if request.POST.get("action") == "apart":
        merging.keep_apart(request.user, pair)
        return redirect("people")
    people = merging.people_in(pair)
    context = {
        "people": [(each, None if each.erased_at else open_identity(request.user, each)) for each in people],
        "one_is_erased": any(each.erased_at for each in people),
        "administers": may(request.user, Ability.administer, pair.campaign_id),
    }
    return render(request, "dashboard/duplicate.html", context)


@require_POST
def erase(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    if not Person.objects.filter(matching.with_code(request.POST.get("code", "")), id=person.id).exists():
        raise RefusedError(Refusal.invalid, _("Nothing was erased. Type the person's code to confirm."))
    also = [each for each in merging.possible_doubles(person) if str(each.id) in request.POST.getlist("also")]
    for each in (person, *also):
        erasure.withdraw_consent(request.user, each)
    return redirect("person", person.id)
