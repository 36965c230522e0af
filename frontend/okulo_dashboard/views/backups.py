"""The page on which backups are set up, started and watched."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.backups import planning, recovery
from okulo.backups.models import Backup, Every, Plan
from okulo.backups.places import Bucket, Folder, Place, described, plugged_in_disks
from okulo.campaigns.access import Ability, require_anywhere, require_running_the_server, runs_the_server
from okulo.common.errors import Refusal, RefusedError
from okulo_dashboard.http import SignedInRequest, saved
from okulo_dashboard.setting_up import next_step, steps_at

SHOWN = 8
LEFT_TO_RIGHT = {"dir": "ltr", "autocomplete": "off", "spellcheck": "false"}


def _text(label: object, hint: object = "", *, required: bool = True) -> forms.CharField:
    widget = forms.TextInput(LEFT_TO_RIGHT)
    return forms.CharField(label=label, help_text=hint, required=required, max_length=500, widget=widget)  # type: ignore[arg-type]


def _hours() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label=gettext_lazy("How often"), choices=Every, coerce=int, initial=Every.FOUR_HOURS)


class FolderForm(forms.Form):
    prefix = "folder"
    path = forms.CharField(
        label=gettext_lazy("Folder or USB disk"),
        help_text=gettext_lazy("Plug the disk in, then choose it or type its path."),
        max_length=500,
        widget=forms.TextInput(LEFT_TO_RIGHT | {"list": "disks"}),
    )
    hours = _hours()

    def place(self, _before: Place | None) -> Place:
        # Windows puts quotes round a path that is copied.
        return Folder(self.cleaned_data["path"].strip('"'))


class BucketForm(forms.Form):
    prefix = "s3"
    endpoint = forms.URLField(
        label=gettext_lazy("Address"),
        help_text=gettext_lazy("Leave it empty for Amazon S3."),
        required=False,
        max_length=500,
    )
    region = _text(gettext_lazy("Region"), required=False)
    bucket = _text(gettext_lazy("Bucket"), gettext_lazy("Turn its versioning off, or erased people stay in it."))
    folder = _text(gettext_lazy("Folder in the bucket"), required=False)
    access_key = _text(gettext_lazy("Access key"))
    secret_key = forms.CharField(
        label=gettext_lazy("Secret key"), required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    hours = _hours()

    def place(self, before: Place | None) -> Place:
        """Keeps the stored secret if none is typed, unless it would go to another address."""
        given = {name: value for name, value in self.cleaned_data.items() if name != "hours"}
        if isinstance(before, Bucket) and (before.endpoint, before.access_key) == (
            given["endpoint"],
            given["access_key"],
        ):
            given["secret_key"] = given["secret_key"] or before.secret_key
        if not given["secret_key"]:
            raise RefusedError(Refusal.invalid, _("Type the secret key."))
        return Bucket(**given | {"folder": given["folder"].strip("/")})


def _state() -> dict[str, object]:
    plan = Plan.objects.first()
    return {
        "plan": plan,
        "is_under_way": planning.is_under_way(),
        "failed": planning.failed_work(),
        "backups": Backup.objects.all()[:SHOWN],
        "shares_disk": plan and planning.shares_the_datas_disk(plan.place),
    }


def _require_administering(request: SignedInRequest) -> None:
    if not runs_the_server(request.user):
        require_anywhere(request.user, Ability.administer)


def backups(request: SignedInRequest) -> HttpResponse:
    _require_administering(request)
    plan = Plan.objects.first()
    before = plan.place if plan else None
    initial = described(plan.place) | {"hours": plan.hours} if plan else {}
    folder_form, bucket_form = (
        kind(request.POST if f"{kind.prefix}-hours" in request.POST else None, initial=initial, label_suffix="")
        for kind in (FolderForm, BucketForm)
    )
    form = bucket_form if bucket_form.is_bound else folder_form
    if form.is_bound:
        require_running_the_server(request.user)
    if saved(form, lambda: planning.set_plan(request.user, form.place(before), form.cleaned_data["hours"])):
        messages.success(request, _("Backups are set up, and the first has begun."))
        return redirect(next_step(request, "backups") if steps_at(request, "backups") else "backups")
    context = {
        "may_change": runs_the_server(request.user),
        "sheet": recovery.kept_sheet(),
        "folder_form": folder_form,
        "bucket_form": bucket_form,
        "shows_bucket": bucket_form.is_bound or isinstance(before, Bucket),
        "disks": plugged_in_disks(),
        "steps": steps_at(request, "backups"),
    }
    return render(request, "dashboard/backups.html", context | _state())


def state(request: SignedInRequest) -> HttpResponse:
    """Gives the part of the page that changes while a backup runs."""
    _require_administering(request)
    return render(request, "dashboard/backups.html#state", _state())


@require_POST
def back_up_now(request: SignedInRequest) -> HttpResponse:
    planning.ask_for_backup(request.user)
    return redirect("backups")
