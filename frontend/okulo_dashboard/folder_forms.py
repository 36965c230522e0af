"""The forms by which the Import tab's script previews a folder of camera files, and then sends each."""

import io
import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.core import signing
from django.utils.translation import gettext as _

from okulo.clinical.context import ACUITIES
from okulo.common.file_headers import Header, read_header, read_opening
from okulo.common.file_identity import FileFacts, FileIdentity, identify
from okulo.common.file_patterns import Pattern, PatternError
from okulo.common.file_uploads import LONGEST_DETAIL, LONGEST_OCCASION, Claim
from okulo.screening.models import BOTH_EYES

MOST_FILES = 20_000
MOST_OPENINGS = 1000
# In milliseconds since 1970, as browsers count.
LATEST_TIME = 10**13
SALT = "folder preview"


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(min(max(milliseconds, 0), LATEST_TIME) / 1000, UTC)


class OpeningsForm(forms.Form):
    """Takes the first few kilobytes of some files, end to end. `listing` has each one's path, time and length."""

    listing = forms.JSONField()
    openings = forms.FileField(allow_empty_file=True)

    def clean_listing(self) -> list[list[Any]]:
        listing = self.cleaned_data["listing"]
        is_a_list = isinstance(listing, list) and len(listing) <= MOST_OPENINGS
        if not is_a_list or not all(map(_is_entry, listing)):
            raise forms.ValidationError(_("The request is not valid."))
        return list(listing)

    def facts(self) -> str:
        """Gives what the files say of themselves, signed, so that the page can ask for many previews of them."""
        openings = self.cleaned_data["openings"]
        read = [
            [path, modified, asdict(read_opening(openings.read(length))), length]
            for path, modified, length in self.cleaned_data["listing"]
        ]
        return signing.dumps(json.dumps(read, default=str), salt=SALT, compress=True)


def _is_entry(entry: object) -> bool:
    match entry:
        case [str(path), int(), int(length)]:
            return 0 < len(path) <= 2 * LONGEST_DETAIL and 0 <= length < 2**20
    return False


class PatternForm(forms.Form):
    """Takes a pattern of file names, which may be empty."""

    pattern = forms.CharField(required=False)

    def clean_pattern(self) -> Pattern | None:
        try:
            return Pattern(self.cleaned_data["pattern"]) if self.cleaned_data["pattern"] else None
        except PatternError as error:
            raise forms.ValidationError(_(str(error))) from error


class PreviewForm(PatternForm):
    """Takes what `OpeningsForm.facts` gave, one to a line."""

    facts = forms.FileField()

    def clean_facts(self) -> list[FileFacts]:
        files: list[FileFacts] = []
        for line in self.cleaned_data["facts"]:
            try:
                read = json.loads(signing.loads(line.decode("latin-1").strip(), salt=SALT))
            except signing.BadSignature as error:
                raise forms.ValidationError(_("The request is not valid.")) from error
            files += [
                FileFacts(PurePosixPath(path), Header.from_json(header), _moment(at), is_empty=not length)
                for path, at, header, length in read
            ]
            if len(files) > MOST_FILES:
                raise forms.ValidationError(_("An import takes at most 20,000 files. Choose a folder inside this one."))
        return files


def fields_for(identity: FileIdentity) -> dict[str, str]:
    """Gives what the page is to send with a file, for `CameraFileForm` to take."""
    return {
        "participant": identity.reference or "",
        "patient_name": identity.patient_name or "",
        "eye": identity.eye or "",
        "modified": str(int(identity.taken_at.timestamp() * 1000)),
        "occasion": identity.occasion[:LONGEST_OCCASION],
    }


class CameraFileForm(forms.Form):
    """Takes one camera file, with what the preview made of it and what the user added."""

    file = forms.FileField(allow_empty_file=True)
    path = forms.CharField(required=False)
    modified = forms.IntegerField()
    participant = forms.CharField(max_length=LONGEST_DETAIL, required=False)
    patient_name = forms.CharField(max_length=LONGEST_DETAIL, required=False)
    eye = forms.ChoiceField(choices=[(eye, eye) for eye in BOTH_EYES], required=False)
    occasion = forms.CharField(max_length=LONGEST_OCCASION, required=False)
    site = forms.UUIDField(required=False)
    camera = forms.UUIDField(required=False)
    acuity_right = forms.ChoiceField(choices=[(each, each) for each in ACUITIES], required=False)
    acuity_left = forms.ChoiceField(choices=[(each, each) for each in ACUITIES], required=False)
    batch = forms.UUIDField(required=False)
    live = forms.BooleanField(required=False)

    def claim(self, content: bytes) -> Claim:
        """Says whose the file is. The preview saw only its opening, so a whole DICOM header has the last word."""
        given = self.cleaned_data
        name = given["path"] or given["file"].name
        header = read_header(io.BytesIO(content))
        taken_at = _moment(given["modified"])
        occasion = given["occasion"] or None
        if header.is_dicom and header.taken_at:
            [stated] = identify([FileFacts(PurePosixPath(name), header, taken_at)])
            taken_at = stated.taken_at
            occasion = stated.occasion
        return Claim(
            name=name[-LONGEST_DETAIL:],
            taken_at=taken_at,
            reference=header.reference or given["participant"] or None,
            patient_name=header.patient_name or given["patient_name"] or None,
            eye=given["eye"] or None,
            occasion=occasion,
            site=given["site"],
            camera=given["camera"],
            context={each: given[each] for each in ("acuity_right", "acuity_left") if given[each]},
            batch=given["batch"],
            bulk=not given["live"],
        )
