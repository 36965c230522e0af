"""The forms that set up a receiver of results: one for each way of sending them."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.core.validators import RegexValidator, URLValidator
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.models import Site
from okulo.emr.models import Endpoint, Receiver, Transport
from okulo_dashboard import stale

AS_TYPED = {"dir": "ltr", "autocapitalize": "off", "spellcheck": "false"}
# What both HL7 and DICOM can carry in a name.
PLAIN = RegexValidator(r"\A[ -\[\]-~]*\Z")


class WebAddressField(forms.URLField):
    """Takes an address on the web, where Django's own field takes FTP too."""

    default_validators = [URLValidator(("https", "http"))]  # noqa: RUF012


class ReceiverForm(stale.VersionedForm, forms.Form):
    """What every receiver has."""

    name = forms.CharField(label=_("Name"), max_length=120)
    site = forms.ModelChoiceField(
        Site.objects.none(),
        label=_("Clinic"),
        required=False,
        empty_label=_("All"),
        help_text=_("It is sent the results of this clinic's people, and of visits made there."),
    )

    def __init__(self, receiver: Receiver, data: QueryDict | None) -> None:
        self.receiver = receiver
        stored = asdict(receiver.endpoint) | {"name": receiver.name, "site": receiver.site}
        stored["port"] = stored["port"] or None
        initial = {name: stored[name] for name in self.base_fields}
        super().__init__(data, initial=initial, label_suffix="")
        self.fields["site"].queryset = receiver.campaign.site_set.all()  # type: ignore[attr-defined]

    def filled_in(self) -> tuple[Receiver, Endpoint]:
        given: dict[str, Any] = dict(self.cleaned_data)
        self.receiver.name = given.pop("name")
        self.receiver.site = given.pop("site")
        return self.receiver, Endpoint(**given)


class WebhookForm(ReceiverForm):
    url = WebAddressField(label=_("Web address"), max_length=500)


class HostForm(ReceiverForm):
    host = forms.RegexField(
        r"\A[\w.:-]+\Z", label=_("Host"), max_length=253, strip=True, widget=forms.TextInput(AS_TYPED)
    )
    port = forms.IntegerField(label=_("Port"), min_value=1, max_value=65535)
    authority = forms.CharField(
        label=_("Issuer of record numbers"),
        max_length=20,
        required=False,
        validators=[PLAIN],
        help_text=_("As the receiver knows it, if it needs one."),
    )
    uses_tls = forms.BooleanField(label=_("Use TLS"), required=False)


class Hl7Form(HostForm):
    field_order = ["name", "site", "host", "port", "application", "facility", "authority"]  # noqa: RUF012
    application = forms.CharField(label=_("Receiving application"), max_length=20, required=False)
    facility = forms.CharField(label=_("Receiving facility"), max_length=20, required=False)
    with_pdf = forms.BooleanField(label=_("Include the report as a PDF"), required=False)


class PacsForm(HostForm):
    field_order = ["name", "site", "host", "port", "application"]  # noqa: RUF012
    application = forms.CharField(
        label=_("AE title"),
        max_length=16,
        validators=[PLAIN],
        help_text=_("The PACS's own. Okulo calls it as OKULO."),
        widget=forms.TextInput(AS_TYPED),
    )


FORMS: dict[str, type[ReceiverForm]] = {
    Transport.WEBHOOK: WebhookForm,
    Transport.HL7: Hl7Form,
    Transport.PACS: PacsForm,
}


class NumberingForm(forms.Form):
    system = forms.RegexField(
        r"\A[a-z]+:[^\s|,]+\Z",
        label=_("System of record numbers"),
        max_length=200,
        required=False,
        strip=True,
        help_text=_("The URI that the medical record gives them. If this is empty, any system is taken for it."),
        widget=forms.TextInput(AS_TYPED),
    )
