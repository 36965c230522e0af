"""Saving and amending a reader's grades."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.findings import EyeFinding, Scan
from okulo.care.follow_ups import already_retaken
from okulo.care.rules import decide
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import settling
from okulo.grading.models import EyeGrade, Lease, Reading, ReadingType
from okulo.grading.protocol import Opinion
from okulo.grading.queue import has_read, held_by_others
from okulo.people.identity import lock_person
from okulo.screening.models import AwaitedRead, Capture, Eye, Skip, Visit
from okulo.screening.priority import missing_eyes


@dataclass(frozen=True)
class Submission:
    """`revision` and `seen` say what was on the reader's screen: which images, and how many readings."""

    revision: int
    findings: Opinion
    seen: int | None = None
    seconds: int | None = None
    remarks: Mapping[str, object] = field(default_factory=dict)


@transaction.atomic
def save_reading(reader: User, visit: Visit, submission: Submission) -> Reading:
    require(reader, Ability.grade, visit.campaign_id)
    visit = lock_with_person(visit)
    if not visit.unread or has_read(reader, visit):
        raise RefusedError(Refusal.stale, _("This case has already been graded. Nothing was changed."))
    if held_by_others(reader).filter(visit=visit).exists():
        raise RefusedError(Refusal.stale, _("A colleague has this case open. Your grades were not saved."))
    part = ReadingType.ADJUDICATION if visit.turn == AwaitedRead.ADJUDICATION else ReadingType.READ
    # A blind read mustn't count as the adjudication, nor an adjudication stand over a read that it didn't see.
    if part == ReadingType.ADJUDICATION and submission.seen != visit.readings.count():
        raise RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))
    assisted = visit.campaign.assisted or visit.readings.filter(reader=reader).exists()
    Lease.objects.filter(visit=visit).delete()
    reading = write(Reading(visit=visit, reader=reader, part=part, assisted=assisted), submission)
    log.record(Action.CASE_GRADED, reader, visit.campaign_id, visit.id, f"reading {reading.id}")
    return reading


def amendable(reader: User, visit: Visit) -> Reading | None:
    """The reader's own grade, unless another has adjudicated; or the final grade, for one who had no part in it."""
    standing = settling.standing_readings(visit)
    if visit.erased or not standing:
        return None
    ruling = next((each for each in reversed(standing) if each.part == ReadingType.ADJUDICATION), None)
    if own := next((each for each in standing if each.reader_id == reader.id), None):
        return own if ruling in {None, own} else None
    return None if visit.unread or has_read(reader, visit) else ruling or standing[-1]


@transaction.atomic
def amend(reader: User, visit: Visit, submission: Submission) -> Reading:
    require(reader, Ability.grade, visit.campaign_id)
    visit = lock_with_person(visit)
    amended = amendable(reader, visit)
    if amended is None or submission.seen != visit.readings.count():
        raise RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))
    if not submission.remarks.get("reason"):
        raise RefusedError(Refusal.invalid, _("Give the reason for the amendment."))
    part = amended.part if amended.reader_id == reader.id else ReadingType.ADJUDICATION
    reading = write(Reading(visit=visit, reader=reader, part=part, amends=amended, assisted=True), submission)
    log.record(Action.GRADE_AMENDED, reader, visit.campaign_id, visit.id, f"reading {amended.id} by {reading.id}")
    return reading


def lock_with_person(visit: Visit) -> Visit:
    """Grades can close the recalls of the person's other visits, so all of those are locked."""
    person = lock_person(Visit.objects.values_list("person", flat=True).get(id=visit.id))
    visits = Visit.objects.filter(person=person).select_for_update(no_key=True).order_by("id")
    return {each.id: each for each in visits}[visit.id]


def write(reading: Reading, submission: Submission) -> Reading:
    """Call with the person locked."""
    visit, findings = reading.visit, submission.findings
    captures = list(visit.captures.select_related("result"))
    if submission.revision != visit.revision:
        raise RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))
    check_findings(captures, findings)
    missing = missing_eyes(visit, captures)
    # A retina that the field worker couldn't see is an ungradable eye, not one that was left out.
    unseen = [EyeFinding(gradable=False, stage=None) for eye in missing if visit.skipped_eyes.get(eye) == Skip.NO_VIEW]
    decision = decide(
        [*findings.values(), *unseen],
        visit.campaign.referral_table,
        complete=len(missing) == len(unseen),
        already_retaken=already_retaken(visit),
    )
    reading.kind, reading.months, reading.reason = decision.kind, decision.months, decision.reason
    reading.revision, reading.seconds = visit.revision, submission.seconds
    reading.seal_json("remarks", {name: value for name, value in submission.remarks.items() if value})
    reading.save(force_insert=True)
    EyeGrade.objects.bulk_create(EyeGrade(reading=reading, eye=eye, **asdict(each)) for eye, each in findings.items())
    settling.settle(reading, captures)
    return reading


def check_findings(captures: Sequence[Capture], findings: Opinion) -> None:
    if set(findings) != {capture.eye for capture in captures}:
        raise RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))
    for eye, finding in findings.items():
        shown = [capture for capture in captures if capture.eye == eye and capture.image]
        if finding.gradable and all(capture.slices for capture in shown):
            message = _("%(eye)s: there is no image to see, so mark it ungradable.")
            raise RefusedError(Refusal.invalid, message % {"eye": Eye(eye).label})
        if any(capture.slices for capture in shown) and finding.scan not in Scan.values:
            raise RefusedError(Refusal.invalid, _("%(eye)s: grade the OCT scan.") % {"eye": Eye(eye).label})
