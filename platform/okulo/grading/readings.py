"""A reader's grades: checking them, storing them, and finding those that stand."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, may
from okulo.clinical.findings import EyeFinding, Findings, Scan
from okulo.clinical.grade_checks import UnsoundGradeError, checked_finding
from okulo.clinical.rules import decide
from okulo.clinical.schemes.scheme import Scheme
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import EyeGrade, Reading, ReadingType
from okulo.screening.context import circumstances_of
from okulo.screening.models import Capture, Eye, Visit


@dataclass(frozen=True)
class Submission:
    """What a reader sends. `revision` and `seen` say what was on their screen: which images, and how many readings."""

    revision: int
    findings: Findings
    seen: int | None = None
    seconds: int | None = None
    # Any of "note", "marks" and, for an amendment, "reason".
    remarks: Mapping[str, object] = field(default_factory=dict)
    # Whether the reader stands by these grades if the model, or a grader, found more.
    confirmed: bool = False


def changed_meanwhile() -> RefusedError:
    """Makes the refusal for grades of a visit that is no longer as the reader saw it."""
    return RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))


def standing_readings(visit: Visit) -> list[Reading]:
    """Lists the readings of the visit as it now is that no amendment has replaced, oldest first."""
    return list(visit.readings.filter(revision=visit.case.revision, amendment=None).prefetch_related("eyes"))


def amendable(reader: User, visit: Visit) -> Reading | None:
    """Finds the reading that a reader may amend.

    That is their own, unless another has adjudicated; or, for an ophthalmologist who had no part in it, the final one.
    """
    standing = standing_readings(visit)
    if visit.erased or not standing:
        return None
    ruling = next((each for each in reversed(standing) if each.type == ReadingType.ADJUDICATION), None)
    if own := next((each for each in standing if each.reader_id == reader.id), None):
        return own if ruling in {None, own} else None
    has_read = visit.readings.filter(revision=visit.case.revision, reader=reader).exists()
    if visit.case.unread or has_read or not may(reader, Ability.adjudicate, visit.campaign_id):
        return None
    return visit.final_grades.get(revision=visit.case.revision).reading


def check_findings(captures: Sequence[Capture], findings: Findings, scheme: Scheme) -> dict[str, EyeFinding]:
    """Gives a reader's grades as they are stored. Refuses any that are unsound, or claim more than was shown."""
    if set(findings) != {capture.eye for capture in captures}:
        raise changed_meanwhile()
    checked = {}
    for eye, finding in findings.items():
        try:
            checked[eye] = _check_eye([capture for capture in captures if capture.eye == eye], finding, scheme)
        except UnsoundGradeError as error:
            raise RefusedError(Refusal.invalid, f"{Eye(eye).label}: {error}") from error
    return checked


def _check_eye(captures: Sequence[Capture], finding: EyeFinding, scheme: Scheme) -> EyeFinding:
    photographs = [capture for capture in captures if not capture.slices]
    scans = [capture for capture in captures if capture.slices]
    if finding.gradable and not any(capture.is_viewable for capture in photographs):
        raise UnsoundGradeError(_("There is no image to see, so mark it ungradable."))
    if scans and not finding.scan:
        raise UnsoundGradeError(_("Grade the OCT scan."))
    if scans and finding.scan == Scan.NORMAL and not any(capture.is_viewable for capture in scans):
        raise UnsoundGradeError(_("The OCT scan can't be shown, so mark it unreadable."))
    return checked_finding(replace(finding, photographed=bool(photographs)), scheme)


def lowers_a_referral(amended: Reading, findings: Findings) -> bool:
    """Says whether other grades in place of a reading's would cancel its referral, or put it off."""
    visit = amended.visit
    circumstances = circumstances_of(visit)
    before = decide(amended.findings(), circumstances, amended.protocol)
    after = decide(findings, circumstances, amended.protocol)
    if before.kind.is_referral:
        return after.kind.rank > before.kind.rank or after.due_on > before.due_on
    # The rest of the person's record can make a referral of an ungradable eye.
    return after.kind.rank > before.kind.rank and hasattr(visit, "step") and visit.step.is_referral


def changes_nothing(amended: Reading, submission: Submission) -> bool:
    """Says whether an amendment repeats the grades, the note and the marks of the reading that it would replace."""
    remarks = amended.unseal_json("remarks")
    same_remarks = all((submission.remarks.get(name) or None) == remarks.get(name) for name in ("note", "marks"))
    return same_remarks and submission.findings == amended.findings()


def store_reading(reading: Reading, submission: Submission) -> None:
    """Saves a new reading, with its grades and its sealed remarks."""
    reading.revision = submission.revision
    reading.protocol_version = reading.visit.campaign.protocol_version
    reading.seconds = submission.seconds
    reading.seal_json("remarks", {name: value for name, value in submission.remarks.items() if value})
    reading.save(force_insert=True)
    grades = [EyeGrade(reading=reading, eye=eye, **asdict(each)) for eye, each in submission.findings.items()]
    EyeGrade.objects.bulk_create(grades)
