"""Everything that moves a case on. No other module writes a `Case`.

Each change is made with the person locked, and is announced if it bears on their next step.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import captures_with_results, model_results_of
from okulo.analysis.later_copies import awaiting_copy, hurry_copies
from okulo.analysis.visit_results import eye_results_of
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require, staff_of
from okulo.campaigns.protocols import present_protocol
from okulo.clinical.consensus import is_less_urgent, step_for
from okulo.clinical.findings import Findings
from okulo.common.errors import Refusal, RefusedError
from okulo.grading import consensus, priority, queue, readings
from okulo.grading.models import AwaitedRead, Case, Clearance, EyeGrade, Lease, Priority, Reading, ReadingType
from okulo.grading.readings import Submission as Submission  # noqa: PLC0414 - callers take it from here
from okulo.grading.second_look import SecondLookError as SecondLookError  # noqa: PLC0414
from okulo.people.signals import announce_change
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Visit
from okulo.screening.signals import Change

# Hosts' clocks differ a little.
CLOCK_MARGIN = timedelta(minutes=1)


def save_reading(reader: User, visit: Visit, submission: Submission) -> Reading:
    """Records a reader's grades of a case that is waiting for them, and moves the case on.

    An answer that needs a second look is kept if it is the first or refers sooner, and `SecondLookError` is raised
    after it has been committed.
    """
    require(reader, Ability.grade, visit.campaign_id)
    with transaction.atomic():
        visit = lock_visit(visit)
        reading = _next_reading(reader, visit, submission)
        Lease.objects.filter(visit=visit).delete()
        second_look = _add_reading(reading, submission)
        log.record(Action.CASE_GRADED, reader, visit.campaign_id, visit.id, f"reading {reading.id}")
    if second_look:
        raise second_look
    return reading


def _next_reading(reader: User, visit: Visit, submission: Submission) -> Reading:
    """Makes the reading, unsaved, that a case awaits from this reader."""
    if not queue.may_read(reader, visit):
        if visit.case.unread and not queue.has_read(reader, visit):
            raise RefusedError(Refusal.stale, _("This case is waiting for an ophthalmologist. Nothing was changed."))
        raise RefusedError(Refusal.stale, _("This case has already been graded. Nothing was changed."))
    if queue.held_by_others(reader).filter(visit=visit).exists():
        raise RefusedError(Refusal.stale, _("A colleague has this case open. Your grades were not saved."))

    # They have one already only where the campaign has nobody else to finish the case.
    own = visit.readings.filter(revision=visit.case.revision, reader=reader, amendment=None).first()
    reading_type = ReadingType.SECOND_LOOK if own else ReadingType.READ
    if visit.case.awaited_read == AwaitedRead.ADJUDICATION:
        # A blind read mustn't count as the adjudication, nor an adjudication stand over a read that it didn't see.
        if submission.seen == visit.readings.count():
            reading_type = ReadingType.ADJUDICATION
        elif not _is_only_doctor(reader, visit):
            raise readings.changed_meanwhile()
    assisted = visit.campaign.assisted or visit.readings.filter(reader=reader).exists()
    return Reading(visit=visit, reader=reader, type=reading_type, amends=own, assisted=assisted)


@transaction.atomic
def amend_reading(reader: User, visit: Visit, submission: Submission) -> Reading:
    """Replaces the reading that `readings.amendable` gives. Both stay on record, with the reason."""
    require(reader, Ability.grade, visit.campaign_id)
    visit = lock_visit(visit)
    amended = readings.amendable(reader, visit)
    if amended is None or submission.seen != visit.readings.count():
        raise readings.changed_meanwhile()
    if not str(submission.remarks.get("reason") or "").strip():
        raise RefusedError(Refusal.invalid, _("Give the reason for the amendment."))
    reading_type = amended.type if amended.reader_id == reader.id else ReadingType.ADJUDICATION
    reading = Reading(visit=visit, reader=reader, type=reading_type, amends=amended, assisted=True)
    if second_look := _add_reading(reading, submission):
        raise second_look
    log.record(Action.GRADE_AMENDED, reader, visit.campaign_id, visit.id, f"reading {amended.id} by {reading.id}")
    return reading


def _add_reading(reading: Reading, submission: Submission) -> SecondLookError | None:
    """Stores a reading and settles its case. Returns the error to raise if a first answer needs a second look."""
    visit = reading.visit
    reader = reading.reader
    if submission.revision != visit.case.revision:
        raise readings.changed_meanwhile()
    captures = captures_with_results(visit)
    findings = readings.check_findings(captures, submission.findings, present_protocol(visit.campaign).scheme)
    submission = replace(submission, findings=findings)
    reading.by_doctor = reader is not None and may(reader, Ability.adjudicate, visit.campaign_id)
    if reading.amends:
        _check_amendment(reading, reading.amends, submission)
    readings.store_reading(reading, submission)

    standing = readings.standing_readings(visit)
    awaited = consensus.awaited_read(visit, standing, captures)
    second_look = None
    if awaited and awaited.needs_a_doctor and reader and _is_only_doctor(reader, visit):
        if submission.confirmed:
            awaited = None
        else:
            second_look = SecondLookError(reading, captures)
            if reading.amends and not is_less_urgent(reading.amends.findings(), findings, reading.protocol):
                # Only a first answer, or one that refers sooner, is worth keeping unconfirmed. Raising undoes this one.
                raise second_look
    _settle(visit, awaited, standing, captures)
    announce_change([visit.person_id])
    return second_look


def _check_amendment(reading: Reading, amended: Reading, submission: Submission) -> None:
    visit = reading.visit
    is_ruling = reading.type == ReadingType.ADJUDICATION
    if not reading.by_doctor and (is_ruling or readings.lowers_a_referral(amended, submission.findings)):
        raise RefusedError(Refusal.forbidden, _("Only an ophthalmologist can lower a referral, or adjudicate."))
    # The same grades again can still finish a case, or overrule what was read before the visit last changed.
    may_finish = reading.reader is not None and queue.may_read(reading.reader, visit)
    may_overrule = not amended.amends_id and visit.readings.filter(revision__lt=amended.revision).exists()
    if readings.changes_nothing(amended, submission) and not (may_finish or may_overrule):
        raise RefusedError(Refusal.invalid, _("This amendment changes nothing, so it was not saved."))


def _is_only_doctor(reader: User, visit: Visit) -> bool:
    return list(staff_of(visit.campaign_id, Ability.adjudicate)[:2]) == [reader]


def _settle(
    visit: Visit, awaited: AwaitedRead | None, standing: Sequence[Reading], captures: Sequence[Capture]
) -> None:
    """Gives a case its final grade, or else puts it back in the queue for the read that it awaits."""
    case = visit.case
    case.unread = awaited is not None
    if awaited:
        visit.final_grades.filter(revision=case.revision).delete()
        case.awaited_read = awaited
        case.ready_at = timezone.now()
        case.reader_priority = min(case.reader_priority, *map(_priority_found_by, standing))
    else:
        consensus.record_final_grade(visit, standing, captures)
        case.reader_priority = _priority_found_by(consensus.deciding_reading(standing))
    _rank(visit, captures)
    case.save(force_update=True)


def _priority_found_by(reading: Reading) -> Priority:
    return priority.priority_of_step(step_for(reading.findings(), reading.protocol))


def _rank(visit: Visit, captures: Sequence[Capture]) -> None:
    case = visit.case
    results = [result for _side, result in eye_results_of(visit, captures)]
    case.doubtful = any(result.doubtful for result in results)
    case.priority = min(case.reader_priority, priority.priority_before_reading(visit, captures, results))
    case.sort_key = priority.sort_key_of(case)


def withhold_from_model(visit: Visit, why: Clearance) -> None:
    """Notes that a routine case is left to a reader, as unsuitable or as a spot check. Call with the visit locked."""
    visit.case.clearance = why
    visit.case.save(update_fields=["clearance"])


def clear_by_model(visit: Visit, findings: Findings) -> None:
    """Gives a routine case its final grade with no reader. Call with the visit locked."""
    visit.case.clearance = Clearance.CLEARED
    reading = Reading(visit=visit, type=ReadingType.CLEARANCE, assisted=True)
    _add_reading(reading, Submission(visit.case.revision, findings))
    log.record(Action.CASE_CLEARED, log.SYSTEM, visit.campaign_id, visit.id, visit.campaign.cleared_by)


def rank_again(visit: Visit) -> None:
    """Gives a case the place in the queue that its camera's present threshold calls for. Call with the visit locked."""
    _rank(visit, captures_with_results(visit))
    visit.case.save(force_update=True)


def return_to_a_reader(visit: Visit) -> None:
    """Puts a case that the model cleared back in the queue, for a person to read. Call with the visit locked."""
    _begin_revision(visit)
    visit.case.clearance = Clearance.UNSUITABLE
    rank_again(visit)
    announce_change([visit.person_id])
    log.record(Action.CASE_RETURNED, log.SYSTEM, visit.campaign_id, visit.id, "its camera's threshold fell")


def on_visit_opened(visit: Visit, **_signal: object) -> None:
    """Opens the case of a new visit."""
    visit.case = Case(
        visit=visit,
        campaign_id=visit.campaign_id,
        captured_at=visit.captured_at,
        ready_at=timezone.now() + priority.LONGEST_WAIT,
        unread=not visit.erased,
    )
    _rank(visit, [])
    visit.case.save(force_insert=True)
    if not visit.erased:
        announce_change([visit.person_id])


def open_graded_cases(visits: Iterable[Visit]) -> None:
    """Gives visits that were stored with their final grades, as the demo's are, cases that await no reader."""
    Case.objects.bulk_create(
        Case(
            visit=visit,
            campaign_id=visit.campaign_id,
            captured_at=visit.captured_at,
            sort_key=visit.captured_at,
            ready_at=visit.captured_at,
            unread=False,
        )
        for visit in visits
    )


def on_visit_changed(visit: Visit, change: Change, **_signal: object) -> None:
    """Ranks a case afresh. If there is something new to see, it goes back to a first reader."""
    case = visit.case
    was_read = case.has_been_read
    is_news = change in {Change.PICTURES, Change.MISSING_EYES} or (change == Change.STRAY_DELETED and case.unread)
    if is_news:
        _begin_revision(visit)
        case.clearance = ""
        case.revisions_by_sides = {}
    captures = captures_with_results(visit)
    _rank(visit, captures)
    unseen = awaiting_copy(captures)
    if unseen and case.priority == Priority.URGENT:
        hurry_copies(unseen)
    is_complete = visit.finished and len(model_results_of(captures)) == len(captures) and not unseen
    if is_complete or case.priority == Priority.URGENT:
        case.ready_at = timezone.now()
    elif is_news:
        case.ready_at = timezone.now() + priority.LONGEST_WAIT
    case.save(force_update=True)
    if not visit.erased and (change == Change.MISSING_EYES or (is_news and was_read)):
        announce_change([visit.person_id])


def _begin_revision(visit: Visit) -> None:
    case = visit.case
    case.revision += 1
    case.unread = not visit.erased
    case.awaited_read = AwaitedRead.FIRST


def on_sides_changed(visit: Visit, before: Mapping[UUID, str], after: Mapping[UUID, str], **_signal: object) -> None:
    """Voids a case's reads, and restores any that were made while its pictures last had these sides."""
    case = visit.case
    was_read = case.has_been_read
    if was_read:
        case.revisions_by_sides[_digest_of(before)] = case.revision
    _begin_revision(visit)
    captures = captures_with_results(visit)
    earlier_revision = case.revisions_by_sides.pop(_digest_of(after), None)
    if earlier_revision is None:
        _rank(visit, captures)
        case.save(force_update=True)
    else:
        _restore_reads(visit, earlier_revision, captures)
    if was_read or earlier_revision is not None:
        announce_change([visit.person_id])


def _digest_of(sides: Mapping[UUID, str]) -> str:
    return sha256(repr(sorted(sides.items())).encode()).hexdigest()[:16]


def _restore_reads(visit: Visit, earlier_revision: int, captures: Sequence[Capture]) -> None:
    """Carries reads forward to the present revision, so that revisions only ever rise."""
    visit.readings.filter(revision=earlier_revision).update(revision=visit.case.revision)
    was_final = visit.final_grades.filter(revision=earlier_revision).update(revision=visit.case.revision)
    standing = readings.standing_readings(visit)
    awaited = None if was_final else consensus.awaited_read(visit, standing, captures)
    _settle(visit, awaited, standing, captures)


def close_erased(visits: Iterable[Visit]) -> None:
    """Takes erased visits out of the queue. The caller has the person locked, and announces the erasure."""
    Case.objects.filter(visit__in=visits).update(unread=False)
    Lease.objects.filter(visit__in=visits).delete()


def carry_urgency(source: Visit, target: Visit) -> None:
    """Has a case that gains pictures from another keep what readers found there. The caller announces the change."""
    target.case.reader_priority = min(target.case.reader_priority, source.case.reader_priority)


def discard_case(visit: Visit) -> None:
    """Deletes the readings of a visit that is being deleted. Call with the visit locked."""
    visit.final_grades.all().delete()
    EyeGrade.objects.filter(reading__visit=visit).delete()
    # The newest first, since an amendment holds on to what it amends.
    for reading in visit.readings.order_by("-created_at"):
        reading.delete()


def shift_dates(visits: QuerySet[Visit], shift: timedelta) -> None:
    """Moves the dates of visits and their cases, to make up for a wrong clock. The caller announces the change."""
    # The cases go first, since `visits` may be chosen by their dates.
    Case.objects.filter(visit__in=visits).update(captured_at=F("captured_at") + shift, sort_key=F("sort_key") + shift)
    visits.update(captured_at=F("captured_at") + shift)


def end_stretched_waits() -> None:
    """Offers at once each case whose wait has longer to run than it could have been given, as after a clock's jump."""
    now = timezone.now()
    waiting = Case.objects.filter(unread=True, ready_at__gt=now + CLOCK_MARGIN)
    stretched = waiting.filter(Q(priority=Priority.URGENT) | Q(ready_at__gt=now + priority.LONGEST_WAIT + CLOCK_MARGIN))
    # Reading first spares SQLite's one write lock.
    if stretched.exists():
        stretched.update(ready_at=now)
