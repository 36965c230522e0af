"""Each person's record: their visits, their details, merging and erasure."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, may
from okulo.care.models import NextStep
from okulo.care.shown_steps import step_shown_to
from okulo.common.errors import Refusal, RefusedError
from okulo.filing import tray
from okulo.grading.models import Case, FinalGrade
from okulo.people import matching
from okulo.people.corrections import correct_identity
from okulo.people.details import LABELS, Detail, described
from okulo.people.identity import lock_person, open_identity, refuse_if_erased
from okulo.people.models import Duplicate, Person
from okulo.privacy import erasure, merging
from okulo.screening.context import context_facts
from okulo.screening.models import Visit
from okulo_dashboard.details_form import DetailsForm
from okulo_dashboard.http import SignedInRequest


def person_for(request: SignedInRequest, person_id: UUID) -> Person:
    person = get_object_or_404(Person, id=person_id, campaign__in=campaigns_for(request.user, Ability.follow_up))
    return person.merged_into or person


def history(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    log.record(Action.PERSON_VIEWED, request.user, person.campaign_id, person.id)
    visits = person.visits.select_related("site", "camera", "worker", "case", "step__facility").order_by("-captured_at")
    blind = set(Case.objects.blind_to(request.user).filter(visit__person=person).values_list("visit", flat=True))
    entries = [
        {
            "visit": visit,
            "facts": context_facts(visit),
            "final": _final_grade(visit),
            "led_to": None if visit.id in blind else getattr(visit, "step", None),
        }
        for visit in visits.prefetch_related("final_grades__reading__eyes")
    ]
    context = {
        "person": person,
        "details": _details_for(request, person),
        "entries": entries,
        "tray_entry": tray.entry_of(person.id),
        "duplicates": merging.pairs_of(person),
        "doubles": merging.possible_doubles(person).items(),
        "reads": may(request.user, Ability.grade, person.campaign_id),
        "administers": may(request.user, Ability.administer, person.campaign_id),
        "step": NextStep.objects.visible_to(request.user).filter(person=person).for_lists().first(),
        "merge": merging.last_merge(person),
    }
    return render(request, "dashboard/person.html", context)


def _details_for(request: SignedInRequest, person: Person) -> list[Detail]:
    """Those who keep the register see who someone is at once. A doctor, who may be reading their case, must ask."""
    if person.erased_at or not may(request.user, Ability.coordinate, person.campaign_id):
        return []
    return described(open_identity(request.user, person), person.campaign)


def _final_grade(visit: Visit) -> FinalGrade | None:
    return None if visit.case.unread else next((each for each in visit.final_grades.all() if each.latest), None)


@require_POST
def identity(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    if "name" not in request.POST:
        form = DetailsForm(person.campaign, open_identity(request.user, person))
        return render(request, "dashboard/identity.html", {"person": person, "form": form})
    with transaction.atomic():
        person = lock_person(person.id)
        refuse_if_erased(person)
        form = DetailsForm(person.campaign, person.unseal_json("identity"), request.POST)
        if form.is_valid():
            correct_identity(request.user, person, form.identity)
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
        from_later = [name for name in LABELS if request.POST.get(name) == "later"]
        kept = merging.merge(request.user, pair, from_later)
        messages.success(request, _("They are now one person. Check their next step."))
        return redirect("person", kept.id)
    if request.POST.get("action") == "apart":
        merging.keep_apart(request.user, pair)
        return redirect("people")
    people = merging.people_in(pair)
    identities = [{} if each.erased_at else open_identity(request.user, each) for each in people]
    details = [described(each, pair.campaign) for each in identities]
    steps = [step_shown_to(request.user, each) for each in people]
    context = {
        "people": list(zip(people, details, steps, strict=True)),
        "differences": _differences(*details),
        "one_is_erased": any(each.erased_at for each in people),
        "administers": may(request.user, Ability.administer, pair.campaign_id),
    }
    return render(request, "dashboard/duplicate.html", context)


def _differences(earlier: list[Detail], later: list[Detail]) -> list[tuple[str, str, str, str]]:
    """Lists the details of which one must be chosen. A merge settles the others by itself."""
    settled = {"other_phones", "messages", "last_screened_on", "listed_as"}
    theirs = {each.name: each.text for each in reversed(later)}
    ours = {each.name: each for each in reversed(earlier)}
    return [
        (name, ours[name].label, ours[name].text, theirs[name])
        for name in LABELS
        if name in ours and name not in settled and theirs.get(name, ours[name].text) != ours[name].text
    ]


def undo_merge(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    merge = merging.last_merge(person_for(request, person_id))
    if merge is None:
        raise RefusedError(Refusal.stale, _("There is no merge here that can be undone."))
    visits, facts = merging.added_since(merge)
    if request.method != "POST":
        return render(request, "dashboard/undo_merge.html", {"merge": merge, "visits": visits, "facts": facts})
    since = [*visits.values_list("id", flat=True), *facts.values_list("id", flat=True)]
    other = merging.undo_merge(
        request.user, merge, [each for each in since if str(each) in request.POST.getlist("theirs")]
    )
    messages.success(request, _("%(code)s is a person of their own again.") % {"code": other.code})
    return redirect("person", merge.kept_id)


@require_POST
def erase(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = person_for(request, person_id)
    if not Person.objects.filter(matching.with_code(request.POST.get("code", "")), id=person.id).exists():
        raise RefusedError(Refusal.invalid, _("Nothing was erased. Type the person's code to confirm."))
    also = [each for each in merging.possible_doubles(person) if str(each.id) in request.POST.getlist("also")]
    for each in (person, *also):
        erasure.withdraw_consent(request.user, each)
    return redirect("person", person.id)
