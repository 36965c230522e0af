"""A campaign's Medical record tab: where its results are sent, and those that have not arrived."""

from uuid import UUID, uuid4

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.common.errors import Refusal, RefusedError
from okulo.emr import deliveries, receivers
from okulo.emr.models import Receiver, RecordNumbering, Transmission, Transport
from okulo_dashboard.http import SignedInRequest, administered, named_in, page_of, quick_count, saved
from okulo_dashboard.receiver_forms import FORMS, NumberingForm


def listing(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = administered(request, campaign_id)
    initial = {"system": RecordNumbering.system_of(campaign.id)}
    form = NumberingForm(request.POST or None, initial=initial, label_suffix="")
    if saved(form, lambda: receivers.save_numbering(request.user, campaign, form.cleaned_data["system"])):
        messages.success(request, _("Saved."))
        return redirect("medical-record", campaign.id)
    failing = Transmission.objects.failing().filter(receiver__campaign=campaign)
    context = {
        "campaign": campaign,
        "form": form,
        "receivers": [
            (each, quick_count(each.transmissions.waiting())) for each in campaign.receivers.select_related("site")
        ],
        "transports": Transport.choices,
        # A new receiver has its id from the start, so a form that is sent twice adds it once.
        "new_id": uuid4(),
        "page": page_of(request, failing.select_related("receiver", "report__person").order_by("failed_at")),
        "fhir_url": request.build_absolute_uri("/fhir"),
    }
    return render(request, "dashboard/medical_record.html", context)


def edit(request: SignedInRequest, campaign_id: UUID, transport: str, receiver_id: UUID) -> HttpResponse:
    """Adds a receiver, or changes one."""
    campaign = administered(request, campaign_id)
    stored = Receiver.objects.filter(id=receiver_id).first()
    receiver = stored or Receiver(id=receiver_id, campaign=campaign, transport=transport)
    if transport not in FORMS or (receiver.campaign_id, receiver.transport) != (campaign.id, transport):
        raise Http404
    form = FORMS[transport](receiver, request.POST or None)
    if saved(form, lambda: receivers.save_receiver(request.user, *form.filled_in())):
        if transport == Transport.WEBHOOK and stored is None:
            return _show_secret(request, receiver)
        messages.success(request, _("Saved. Send a test, to be sure that it works."))
        return redirect("medical-record", campaign.id)
    context = {"campaign": campaign, "form": form, "title": Transport(transport).label}
    return render(request, "dashboard/settings.html", context, status=form.status)


@require_POST
def act(request: SignedInRequest, campaign_id: UUID, receiver_id: UUID) -> HttpResponse:
    """Carries out one of the buttons beside a receiver, or beside a result that it has not taken."""
    user = request.user
    receiver = get_object_or_404(administered(request, campaign_id).receivers, id=receiver_id)
    match request.POST.get("action"):
        case "test":
            _test(request, receiver)
        case "pause" | "resume" as action:
            receiver.is_paused = action == "pause"
            receivers.save_receiver(user, receiver, receiver.endpoint)
        case "secret" if receiver.transport == Transport.WEBHOOK:
            receivers.renew_secret(user, receiver)
            return _show_secret(request, receiver)
        case "remove":
            receivers.remove_receiver(user, receiver)
        case "retry":
            receivers.try_again(user, receiver)
            messages.success(request, _("It will be sent again."))
        case "dismiss" if failing := named_in(receiver.transmissions.all(), request.POST.get("transmission")):
            deliveries.dismiss(user, failing)
        case _:
            raise RefusedError(Refusal.invalid)
    return redirect("medical-record", campaign_id)


def _test(request: SignedInRequest, receiver: Receiver) -> None:
    try:
        receivers.send_test(request.user, receiver)
    except RefusedError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, _("%(name)s took the test.") % {"name": receiver})


def _show_secret(request: SignedInRequest, receiver: Receiver) -> HttpResponse:
    context = {
        "campaign": receiver.campaign,
        "explanation": _("Give %(name)s this secret, with which it checks each signature.") % {"name": receiver},
        "secret": receiver.endpoint.secret,
        "back": "medical-record",
    }
    return render(request, "dashboard/secret.html", context)
