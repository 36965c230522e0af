"""One person's next step: its history, and all that can be recorded, corrected or sent about it."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may
from okulo.campaigns.languages import languages_of
from okulo.care import facts, gateways, mailing, notices
from okulo.care.contact import lock_step, open_contact
from okulo.care.models import Fact, NextStep, Notice, StepChange
from okulo.clinical.record import Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.letters.printing import letters_for
from okulo.people.models import Person
from okulo.recall.calls import retract_fact_or_call
from okulo_dashboard.care_forms import AssignForm, CorrectionForm, FactForm
from okulo_dashboard.http import SignedInRequest, saved
from okulo_dashboard.letter_gaps import letter_gaps
from okulo_dashboard.referral_page import describe_referral


def step_for(request: SignedInRequest, person_id: UUID) -> NextStep:
    """Gives the next step of the person whom an id now stands for, if the user may see it."""
    person = get_object_or_404(Person, id=person_id)
    steps = NextStep.objects.filter(person=person.merged_into_id or person.id).for_lists()
    if step := steps.visible_to(request.user).first():
        return step
    if steps.hidden_from(request.user).exists():
        message = _("A case of this person's is waiting for your own reading. Their next step is hidden until then.")
        raise RefusedError(Refusal.conflict, message)
    raise Http404


def referral(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    """Opens the referral on a slip or a letter. One for another hospital gets the same answer as one that never was."""
    try:
        step = step_for(request, person_id)
    except Http404 as error:
        message = _(
            "This is not among the referrals that you can see. Ring the screening programme named on the letter: "
            "it can send a referral to your hospital. Don't turn the patient away."
        )
        raise RefusedError(Refusal.not_found, message) from error
    return _render(request, step, describe_referral(request.user, step))


def detail(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    step = step_for(request, person_id)
    if request.method != "POST":
        return _render(request, step, {})
    with transaction.atomic():
        step = lock_step(request.user, step.person)
        form = FactForm(step, facts.recordable_by(request.user, step), request.POST)
        if saved(form, lambda: facts.record_fact(request.user, step.person, form.entry())):
            if form.entry().what == Happening.SENT and not gateways.sends_email():
                messages.warning(request, _("Okulo can't email the hospital. Send it the hospital letter yourself."))
            return _done(request, step, _("Recorded. If that was a mistake, change it in the history."))
    return _render(request, step, {"form": form}, form.status)


@require_POST
def assign(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    with transaction.atomic():
        step = lock_step(request.user, step_for(request, person_id).person)
        if not may(request.user, Ability.follow_up, step.campaign_id):
            raise RefusedError(Refusal.forbidden)
        form = AssignForm(step, request.POST)
        if form.is_valid() and not form.has_changed():
            return _done(request, step, _("Nothing was changed."))
        if saved(form, lambda: facts.record_fact(request.user, step.person, form.entry())):
            return _done(request, step, _("Saved."))
    return _render(request, step, {"assign_form": form}, form.status)


def change_fact(request: SignedInRequest, fact_id: UUID) -> HttpResponse:
    """Corrects a fact, or retracts it."""
    fact = get_object_or_404(Fact, id=fact_id)
    step = step_for(request, fact.person_id)
    if fact.retracted_at and request.method == "GET":
        # Back leads here after a correction.
        return redirect("next-step", step.person_id)
    if fact not in facts.retractable_by(request.user, step):
        raise RefusedError(Refusal.stale, _("This was retracted already, or is not yours to retract."))
    form = CorrectionForm(step, fact, request.POST or None)
    if "retract" in request.POST:
        retract_fact_or_call(request.user, fact, request.POST.get("why", ""))
        return _done(request, step, _("Retracted. It stays in the history, struck out."))
    if saved(form, lambda: facts.correct_fact(request.user, fact, form.entry(), form.cleaned_data["why"])):
        return _done(request, step, _("Corrected. The earlier entry stays in the history."))
    log.record(Action.FOLLOW_UP_VIEWED, request.user, step.campaign_id, step.person_id)
    context = {"step": step, "fact": fact, "form": form, "correctable": facts.is_correctable(fact)}
    return render(request, "dashboard/change_fact.html", context, status=form.status)


@require_POST
def contact(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    step = step_for(request, person_id)
    return _render(request, step, {"identity": open_contact(request.user, step.person)})


@require_POST
def notice(request: SignedInRequest, notice_id: UUID) -> HttpResponse:
    """Sends an undelivered notice again, dismisses it, or undoes its dismissal."""
    undelivered = get_object_or_404(Notice, id=notice_id)
    step = step_for(request, undelivered.person_id)
    if "dismiss" in request.POST:
        notices.dismiss(request.user, undelivered)
        return _done(request, step, _("Noted that they have been told."))
    if "undo" in request.POST:
        notices.undo_dismissal(request.user, undelivered)
        return _done(request, step, _("Noted that they have not been told."))
    notices.resend(request.user, undelivered)
    return _done(request, step, _("It will be sent again."))


def _done(request: SignedInRequest, step: NextStep, message: str) -> HttpResponse:
    messages.success(request, message)
    is_still_theirs = NextStep.objects.visible_to(request.user).filter(person=step.person_id).exists()
    return redirect("next-step", step.person_id) if is_still_theirs else redirect("follow-ups")


def _render(request: SignedInRequest, step: NextStep, shown: dict[str, object], status: int = 200) -> HttpResponse:
    user = request.user
    log.record(Action.FOLLOW_UP_VIEWED, user, step.campaign_id, step.person_id)
    follows_up = may(user, Ability.follow_up, step.campaign_id)
    offered = facts.recordable_by(user, step)
    sent = (
        step.person.notices.select_related("facility", "by").order_by("due_at") if follows_up else Notice.objects.none()
    )
    context: dict[str, object] = {
        "step": step,
        "form": FactForm(step, offered) if offered else None,
        "assign_form": AssignForm(step) if follows_up and not step.departure else None,
        "identity": None,
        "follows_up": follows_up,
        "reads": may(user, Ability.grade, step.campaign_id),
        "letters": letters_for(user, step),
        "letter_languages": languages_of(step.campaign_id).items(),
        "may_be_texted": follows_up and mailing.may_be_texted(step),
        "history": _history(step, follows_up=follows_up),
        "changeable": facts.retractable_by(user, step),
        "notices": sent,
        "restorable": notices.restorable(step) if follows_up else [],
        "undelivered": {each.message: each for each in sent.undelivered()}.values(),
    }
    if follows_up:
        context |= letter_gaps([step.campaign], [step.facility] if step.facility and step.is_for_hospital else [])
    if not follows_up and "referred_visits" not in shown:
        context |= describe_referral(user, step)
    return render(request, "dashboard/next_step.html", context | shown, status=status)


def _history(step: NextStep, *, follows_up: bool) -> list[Fact | StepChange]:
    """Lists the facts, and the steps that they led to, newest first."""
    recorded = facts.history_of(step, follows_up=follows_up)
    if not follows_up:
        return list(recorded)
    changes = StepChange.objects.filter(person__in=[step.person, *step.person.aliases.all()])
    entries: list[Fact | StepChange] = [*recorded, *changes]
    return sorted(entries, key=lambda each: each.recorded_at if isinstance(each, Fact) else each.at, reverse=True)
