"""Letters and texts, for one person or a whole list, and the record of what was printed."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, require, require_anywhere
from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Facility
from okulo.care import gateways, mailing
from okulo.care.models import Addressee, Delivery, NextStep, Notice, Printing
from okulo.common.errors import Refusal, RefusedError
from okulo.letters import printing
from okulo_dashboard.http import SignedInRequest, download, page_of, quick_count
from okulo_dashboard.letter_gaps import letter_gaps
from okulo_dashboard.views.next_step import step_for

PDF = "application/pdf"
LABELS = {
    "letters": gettext_lazy("A letter, to those who have had none"),
    "unreached": gettext_lazy("A letter, to those who have had neither a letter nor a text"),
    "doctors": gettext_lazy("A letter to each person's diabetes doctor"),
}
TEXTS = "texts"


class ListForm(forms.Form):
    """Asks how to write to a list."""

    way = forms.ChoiceField(label=gettext_lazy("What to send"), widget=forms.RadioSelect)
    language = forms.ChoiceField(label=gettext_lazy("Language of the letter"), required=False)


def write_to_list(request: SignedInRequest, steps: mailing.Steps, list_name: object) -> HttpResponse:
    """Serves the page that prints letters for, or texts, everyone on a list.

    A list's own view hands over to it, with its filtered and ordered steps, whenever `write` is in the query string.
    """
    campaigns = require_anywhere(request.user, Ability.follow_up)
    steps = mailing.willing(steps).filter(mailing.MAY_BE_WRITTEN_TO, campaign__in=campaigns)
    waiting = {way: mailing.not_yet_told(steps, how) for way, (_to, how) in mailing.LETTER_WAYS.items()}
    labels = dict(LABELS)
    if sending := [each for each in campaigns if gateways.channels(each.id)]:
        waiting[TEXTS] = mailing.not_yet_texted(steps.filter(mailing.MAY_BE_TEXTED, campaign__in=sending))
        labels[TEXTS] = gettext_lazy("A text, to those who have had none and accept messages")
    languages = {code: name for each in campaigns for code, name in languages_of(each.id).items()}

    form = ListForm(request.POST if request.method == "POST" else None, initial={"way": "letters"}, label_suffix="")
    counts = {way: quick_count(waiting[way], printing.MOST_LETTERS) for way in waiting}
    form.fields["way"].choices = [(way, f"{labels[way]} ({counts[way]})") for way in waiting]  # type: ignore[attr-defined]
    form.fields["language"].choices = [("", _("Their language")), *languages.items()]  # type: ignore[attr-defined]
    if not form.is_valid():
        context = {"form": form, "list_name": list_name, "sends": bool(sending)}
        context |= letter_gaps(campaigns, Facility.objects.filter(campaign__in=campaigns, in_use=True))
        return render(request, "dashboard/write_to_list.html", context)
    way = form.cleaned_data["way"]
    if way == TEXTS:
        count = mailing.text_people(request.user, waiting[way])
        messages.success(request, _("Texts queued: %(count)s. They are sent in the daytime.") % {"count": count})
        return redirect(request.get_full_path())
    to, _how = mailing.LETTER_WAYS[way]
    printed = printing.print_list(request.user, waiting[way], to, form.cleaned_data["language"])
    if waiting[way].exists():
        messages.warning(request, _("The list has more people than one file holds. Write to it again for the rest."))
    return redirect("printing", printed.id)


@require_POST
def letter(request: SignedInRequest, person_id: UUID) -> HttpResponseBase:
    person = step_for(request, person_id).person
    to = request.POST.get("to", "")
    language = request.POST.get("language", "")
    if to not in Addressee or language not in {"", *languages_of(person.campaign_id)}:
        raise RefusedError(Refusal.invalid)
    pdf = printing.print_letter(request.user, person, Addressee(to), language)
    return download(f"{person.code}-{to}.pdf", [pdf], PDF)


@require_POST
def text(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    step = step_for(request, person_id)
    require(request.user, Ability.follow_up, step.campaign_id)
    if not mailing.text_people(request.user, NextStep.objects.filter(person=step.person_id)):
        raise RefusedError(Refusal.stale, _("This person can't be sent a text now."))
    messages.success(request, _("Texts queued: %(count)s. They are sent in the daytime.") % {"count": 1})
    return redirect("next-step", step.person_id)


@require_POST
def copy(request: SignedInRequest, notice_id: UUID) -> HttpResponseBase:
    notice = get_object_or_404(Notice, id=notice_id)
    step = step_for(request, notice.person_id)
    return download(f"{step.person.code}-copy.pdf", [printing.copy_of(request.user, notice)], PDF)


def printings(request: SignedInRequest) -> HttpResponse:
    """Lists what has been printed, the newest first."""
    require_anywhere(request.user, Ability.follow_up)
    page = page_of(request, Printing.objects.visible_to(request.user).select_related("by").order_by("-at"))
    counted = Printing.objects.filter(id__in=[each.id for each in page.rows]).annotate(
        count=Count("letters"), not_posted=Count("letters", filter=Q(letters__delivery=Delivery.NOT_POSTED))
    )
    return render(
        request, "dashboard/printings.html", {"page": page, "rows": counted.select_related("by").order_by("-at")}
    )


def printed(request: SignedInRequest, printing_id: UUID) -> HttpResponseBase:
    """Shows the letters that were made together, gives their PDF, or notes that they were never sent."""
    batch = get_object_or_404(Printing.objects.visible_to(request.user), id=printing_id)
    if "pdf" in request.POST:
        return download(f"letters-{batch.at:%Y-%m-%d}.pdf", [printing.pdf_of(request.user, batch)], PDF)
    if "withdraw" in request.POST:
        printing.withdraw(request.user, batch)
        messages.success(request, _("Noted. These people are waiting for a letter again."))
        return redirect("printing", batch.id)
    letters = printing.letters_in(request.user, batch)
    context = {
        "printing": batch,
        "page": page_of(request, letters.select_related("person").defer("sealed_letter")),
        "printable": printing.still_true(letters).count(),
        "counts_as_sent": letters.sent().exists(),
    }
    return render(request, "dashboard/printing.html", context)
