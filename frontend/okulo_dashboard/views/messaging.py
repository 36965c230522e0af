"""A campaign's Messages tab: its SMS gateway, the hours of its texts, and the wording of all that it sends."""

from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.validators import RegexValidator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Campaign, Provider
from okulo.care import gateway_setup, gateways
from okulo.care.models import Channel
from okulo.care.phrasebook import Phrasebook, Phrasebooks
from okulo.care.providers import Account
from okulo.common.wording import LANGUAGES
from okulo.letters import wording_changes
from okulo.letters.samples import sample_letters
from okulo.letters.sentences import GROUPS
from okulo.letters.wording_changes import LONGEST_SENTENCE, SENTENCES
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered, download, saved

NEEDED: dict[str, tuple[str, ...]] = {
    Provider.TWILIO: ("username", "sender"),
    Provider.AFRICAS_TALKING: ("username",),
    Provider.WEBHOOK: ("address",),
}


class GatewayForm(stale.VersionedForm, forms.Form):
    provider = forms.ChoiceField(label=gettext_lazy("Gateway"), choices=Provider.choices)
    username = forms.CharField(
        label=gettext_lazy("Account"),
        max_length=100,
        required=False,
        help_text=gettext_lazy("Twilio's Account SID, or the username of your app at Africa's Talking."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    secret = forms.CharField(
        label=gettext_lazy("Secret"),
        max_length=500,
        required=False,
        validators=[RegexValidator(r"^[!-~]+$")],
        help_text=gettext_lazy(
            "The auth token, API key or bearer token. Leave it empty to keep the one that is saved."
        ),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    sender = forms.CharField(
        label=gettext_lazy("Sender"),
        max_length=40,
        required=False,
        help_text=gettext_lazy("Your number, sender ID or Twilio messaging service."),
    )
    address = forms.URLField(
        label=gettext_lazy("Web address"),
        max_length=500,
        required=False,
        help_text=gettext_lazy("The webhook. For the others, leave it empty unless they have given you another."),
    )

    def clean(self) -> dict[str, Any]:
        for name in NEEDED.get(self.cleaned_data.get("provider", ""), ()):
            if self.cleaned_data.get(name) == "":
                self.add_error(name, forms.Field.default_error_messages["required"])
        if urlsplit(self.cleaned_data.get("address", "")).scheme not in {"", "http", "https"}:
            self.add_error("address", forms.URLField.default_error_messages["invalid"])
        return self.cleaned_data

    def save(self, request: SignedInRequest, campaign: Campaign) -> None:
        given = dict(self.cleaned_data)
        provider = Provider(given.pop("provider"))
        gateway_setup.save_gateway(request.user, campaign, provider, Account(**given))


class HoursForm(forms.Form):
    day_starts = forms.TimeField(
        label=gettext_lazy("Send texts from"), widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    day_ends = forms.TimeField(
        label=gettext_lazy("Send texts until"), widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )

    def save(self, request: SignedInRequest, campaign: Campaign) -> None:
        gateway_setup.save_hours(request.user, campaign, **self.cleaned_data)


class TrialForm(forms.Form):
    to = forms.CharField(label=gettext_lazy("Your own phone number, or email address"), max_length=200)

    def save(self, request: SignedInRequest, campaign: Campaign) -> None:
        gateway_setup.send_test(request.user, campaign, self.cleaned_data["to"])


class LanguageForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=40)
    code = forms.CharField(label=gettext_lazy("Language code"), max_length=12)
    based_on = forms.ChoiceField(label=gettext_lazy("Language of sentences left empty"), choices=LANGUAGES)

    def save(self, request: SignedInRequest, campaign: Campaign) -> None:
        wording_changes.add_language(request.user, campaign, **self.cleaned_data)


FORMS: dict[str, Any] = {"gateway": GatewayForm, "hours": HoursForm, "trial": TrialForm, "language": LanguageForm}


class WordingForm(stale.VersionedForm, forms.Form):
    """Has a field for each sentence, labelled with Okulo's own words."""

    def __init__(self, book: Phrasebook, data: Any = None) -> None:  # noqa: ANN401 - as Django's forms take it
        self.sentences = {f"sentence-{place}": sentence for place, sentence in enumerate(SENTENCES)}
        own = {name: book.wording.sentences.get(sentence, "") for name, sentence in self.sentences.items()}
        super().__init__(data, initial=own, label_suffix="")
        for name, sentence in self.sentences.items():
            widget = forms.TextInput({"dir": "auto", "lang": book.language})
            self.fields[name] = forms.CharField(
                label=book.usual(sentence), max_length=LONGEST_SENTENCE, required=False, widget=widget
            )

    def clean(self) -> dict[str, Any]:
        for name, sentence in self.sentences.items():
            if (words := self.cleaned_data.get(name)) and (fault := wording_changes.fault_in(sentence, words)):
                self.add_error(name, fault)
        return self.cleaned_data

    def own_words(self) -> dict[str, str]:
        return {sentence: self.cleaned_data[name] for name, sentence in self.sentences.items()}

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (_(title), [self[name] for name, sentence in self.sentences.items() if sentence in group])
            for title, group in GROUPS.items()
        ]


def messaging(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows the tab, and saves whichever of its forms was sent."""
    campaign = administered(request, campaign_id)
    gateway = gateways.gateway_of(campaign.id)
    account = asdict(gateways.account_of(gateway))
    has_secret = bool(account.pop("secret"))
    initial = {
        "gateway": account | {"provider": gateway.provider},
        "hours": {"day_starts": gateway.day_starts, "day_ends": gateway.day_ends},
    }
    sent = request.POST.get("form", "")
    shown = {
        name: form(request.POST if name == sent else None, initial=initial.get(name), label_suffix="")
        for name, form in FORMS.items()
    }
    if sent in shown and saved(shown[sent], lambda: shown[sent].save(request, campaign)):
        messages.success(
            request, _("The gateway took the test. Check that it arrives.") if sent == "trial" else _("Saved.")
        )
        return redirect("messaging", campaign.id)
    books = Phrasebooks(campaign).by_language
    context = {
        "campaign": campaign,
        "forms": shown,
        "has_secret": has_secret,
        "sends_texts": Channel.SMS in gateways.channels(campaign.id),
        "sends_email": gateways.sends_email(),
        "wordings": [(books[code].wording, len(books[code].wording.sentences)) for code in languages_of(campaign.id)],
        "sentence_count": len(SENTENCES),
    }
    return render(request, "dashboard/messaging.html", context, status=shown["gateway"].status)


def wording(request: SignedInRequest, campaign_id: UUID, language: str) -> HttpResponse:
    """Edits the campaign's sentences in one language, shows them in sample letters, or drops them."""
    with stale.held(request, administered(request, campaign_id)) as campaign:
        book = Phrasebooks(campaign).by_language.get(language)
        if book is None:
            raise Http404
        if "remove" in request.POST:
            wording_changes.remove_language(request.user, book.wording)
            return redirect("messaging", campaign.id)
        form = WordingForm(book, request.POST or None)
        if saved(form, lambda: wording_changes.save_wording(request.user, book.wording, form.own_words())):
            messages.success(request, _("Saved."))
            return redirect("wording", campaign.id, language)
    if "samples" in request.GET:
        return download("sample-letters.pdf", [sample_letters(campaign, book)], "application/pdf")  # type: ignore[return-value]
    context = {"campaign": campaign, "form": form, "wording": book.wording}
    return render(request, "dashboard/wording.html", context, status=form.status)
