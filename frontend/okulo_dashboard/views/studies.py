"""Serves the pages on which a campaign's administrators give a study its photographs and grades."""

import json
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.validation import intake, studies
from okulo.validation.grade_table import read_grades
from okulo.validation.matching import REASONS
from okulo.validation.models import Progress, Study
from okulo.validation.removal import remove_person
from okulo.validation.study_visits import matching_of, open_matching
from okulo_dashboard.http import SignedInRequest, administered
from okulo_dashboard.views.imports import RosterForm
from okulo_dashboard.views.rosters import ReadingForm
from okulo_vision.photo import MAX_BYTES

SHOWN = 100
LONGEST_PATH = 4096
LISTED_AT_ONCE = 500


class StudyForm(forms.ModelForm):  # type: ignore[type-arg]
    """Takes what a study is called, and what its report assumes."""

    class Meta:
        model = Study
        fields = ("name", "camera", "minutes_to_read")


class GradesForm(RosterForm):
    """Takes a table of grades."""

    encoding = ReadingForm.base_fields["encoding"]


class FolderForm(forms.Form):
    """Takes part of a folder's listing from the page's script: a JSON object of each file's size by its path."""

    listing = forms.FileField()

    def clean_listing(self) -> dict[str, int]:
        try:
            sizes = json.loads(self.cleaned_data["listing"].read())
            is_sound = len(sizes) <= LISTED_AT_ONCE and all(
                0 < len(path.encode()) <= LONGEST_PATH and type(size) is int and 0 <= size < 2**53
                for path, size in sizes.items()
            )
        except ValueError, TypeError, AttributeError, RecursionError:
            is_sound = False
        if not is_sound:
            raise forms.ValidationError(Refusal.invalid.name)
        return dict(sizes)


class FileForm(forms.Form):
    """Takes one photograph from the page's script."""

    path = forms.CharField(strip=False)
    file = forms.FileField(allow_empty_file=True)


def study_for(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> Study:
    visible = Study.objects.visible_to(request.user).select_related("campaign").without_contents()
    return get_object_or_404(visible, campaign=campaign_id, id=study_id)


def listing(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Lists a campaign's studies, and on a POST starts one."""
    campaign = administered(request, campaign_id)
    form = StudyForm(request.POST or None, label_suffix="")
    if form.is_valid():
        return redirect("study", campaign.id, studies.start_study(request.user, campaign, **form.cleaned_data).id)
    rows = [(each, studies.count_files(each)) for each in campaign.studies.without_contents()]
    return render(request, "dashboard/studies.html", {"campaign": campaign, "form": form, "studies": rows})


def study(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    """Shows what a study has, and what fits nowhere. A POST carries out one of its buttons."""
    study = study_for(request, campaign_id, study_id)
    action = request.POST.get("action")
    initial = {name: getattr(study, name) for name in StudyForm.Meta.fields}
    details = StudyForm(request.POST if action == "describe" else None, initial=initial, label_suffix="")
    sent = request.POST if action == "grades" else None
    grades = GradesForm(sent, request.FILES if sent else None, label_suffix="")
    if details.is_valid():
        studies.describe_study(request.user, study, **details.cleaned_data)
    elif grades.is_valid():
        _take_grades(request, study, grades)
    elif action == "delete":
        studies.delete_study(request.user, study)
        messages.success(request, _("The study is deleted."))
        return redirect("studies", campaign_id)
    elif request.method == "POST" and not details.is_bound and not grades.is_bound:
        _press(request, study, action)
    if request.method == "POST" and not details.errors and not grades.errors:
        return redirect("study", campaign_id, study.id)
    return render(request, "dashboard/study.html", _contents(request, study) | {"details": details, "grades": grades})


def _take_grades(request: SignedInRequest, study: Study, form: GradesForm) -> None:
    try:
        table = read_grades(form.cleaned_data["file"], form.cleaned_data["encoding"] or "utf-8-sig")
    except OperatorError as error:
        form.add_error("file", str(error))
    else:
        studies.set_grades(request.user, study, table)


def _press(request: SignedInRequest, study: Study, button: str | None) -> None:
    match button:
        case "remove-grades":
            studies.set_grades(request.user, study, None)
        case "remove-missing":
            missing = study.files.filter(progress=Progress.EXPECTED).values_list("id", flat=True)
            studies.remove_files(request.user, study, list(map(str, missing)))
        case "remove-unmatched":
            studies.remove_files(request.user, study, [file.id for file, _why in matching_of(study).files_left])
        case "remove-person":
            was_found = remove_person(request.user, study, request.POST.get("reference", ""))
            messages.info(request, _("The person is removed.") if was_found else _("Nobody has that record number."))
        case "restart":
            studies.restart_with_model_in_use(request.user, study)
        case _:
            raise RefusedError(Refusal.invalid)


def _contents(request: SignedInRequest, study: Study) -> dict[str, object]:
    matching = open_matching(request.user, study)
    unreadable = [file for file in matching.files if file.error]
    missing = [file for file in matching.files if not file.has_arrived]
    return {
        "campaign": study.campaign,
        "study": study,
        "counts": studies.count_files(study),
        "is_of_model_in_use": studies.is_of_model_in_use(study),
        "table": studies.grades_of(study),
        "matching": matching,
        "people": len({visit.person for visit in matching.visits}),
        "files_left": [(file.path, _(REASONS[reason])) for file, reason in matching.files_left[:SHOWN]],
        "rows_left": [(row, _(REASONS[reason])) for row, reason in matching.rows_left[:SHOWN]],
        "unreadable": [(file.path, _(file.error)) for file in unreadable[:SHOWN]],
        "unreadable_count": len(unreadable),
        "missing": [(file.path, Progress.EXPECTED.label) for file in missing[:SHOWN]],
        "largest": MAX_BYTES,
        "listed_at_once": LISTED_AT_ONCE,
    }


def progress(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    study = study_for(request, campaign_id, study_id)
    return render(request, "dashboard/study.html#progress", {"study": study, "counts": studies.count_files(study)})


@require_POST
def folder(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    """Takes part of a folder's listing, and answers with the files to send and those that are no photographs."""
    study = study_for(request, campaign_id, study_id)
    form = FolderForm(request.POST, request.FILES)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    sizes = form.cleaned_data["listing"]
    photographs = {path: size for path, size in sizes.items() if not intake.is_no_photograph(path)}
    wanted = intake.expect_files(request.user, study, photographs)
    return JsonResponse({"wanted": wanted, "ignored": [path for path in sizes if path not in photographs]})


@require_POST
def file(request: SignedInRequest, campaign_id: UUID, study_id: UUID) -> HttpResponse:
    study = study_for(request, campaign_id, study_id)
    form = FileForm(request.POST, request.FILES)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    intake.receive_file(request.user, study, form.cleaned_data["path"], form.cleaned_data["file"].read())
    return HttpResponse(status=204)
