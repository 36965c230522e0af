"""Tells the story of one person for each state in which Okulo 0.1 could leave someone.

A person is named after their story. The stories run side by side, and each `yield` waits for some months.
"""

import inspect
from datetime import timedelta

import numpy as np
from django.conf import settings
from okulo.project import rotation
from okulo.referrals import notices
from okulo.referrals.models import Delivery, Notice
from okulo.screening.job_queue import enqueue
from okulo_worker.jobs.process import process_next
from PIL import Image
from released.programme import DEAD_MAILBOX, DEAD_NUMBER, FIRST_DAY, UNGRADABLE, Patient, analyse, eye, retina

from okulo.campaigns.models import Facility, ReferralTable
from okulo.grading import clearance, known_cases, queue
from okulo.people import erasure, merging, roster, roster_file
from okulo.reporting import snapshots
from okulo.screening.models import Lane, Participant
from okulo.vault import store
from okulo.vault.models import DoomedFile
from tests import images

LAST_MONTH = 12
# The north campaign goes over to the high-resource table, and the server to a new key, at the start of this month.
MONTH_OF_CHANGE = 2
MONTH_OF_EMAIL = 11
STORIES = []


def story(tell):
    STORIES.append(tell)
    return tell


def play(programme):
    waiting = {month: [] for month in range(LAST_MONTH + 1)}
    for tell in STORIES:
        waiting[0].append(_steps(tell, Patient(programme, "Sample " + tell.__name__.replace("_", " "))))
    for month, due in waiting.items():
        programme.clock.time = FIRST_DAY + timedelta(days=30 * month + 1)
        if month == MONTH_OF_CHANGE:
            programme.configure(programme.north, referral_table=ReferralTable.HIGH_RESOURCE)
            rotation.rotate()
        programme.send_notices()
        if month == MONTH_OF_EMAIL:
            settings.EMAIL_URL = "unused"
        for steps in due:
            if months := next(steps, None):
                waiting[month + months].append(steps)
            # The last month's notices are left waiting.
            if month < LAST_MONTH:
                programme.send_notices()
    _leave_work_undone(programme)


def _steps(tell, patient):
    if inspect.isgeneratorfunction(tell):
        yield from tell(patient)
    else:
        tell(patient)


def _leave_work_undone(programme):
    """Leaves a job in each lane, a file to delete, a test set, a case that is held, and snapshots of the figures."""
    test_set = known_cases.make_test_set(programme.administrator, programme.north, "Sample test set", 3)
    case = known_cases.unanswered(programme.colleague, test_set).first()
    answer = {capture.eye: eye(1, scan="normal") for capture in case.final.visit.captures.all()}
    known_cases.answer(programme.colleague, case, answer)
    patient = Patient(programme, "Sample waiting for analysis")
    analysed = patient.visit().captures.get()
    enqueue(analysed, Lane.TRIAL, "mobilenet")
    process_next()
    enqueue(analysed, Lane.TRIAL, "densenet")
    enqueue(analysed, Lane.BULK_LESIONS)
    patient.photograph(analysed.visit, "left", retina())
    patient.photograph(analysed.visit, "left", retina(), bulk=True)
    store.put("uploads/00/left-over.sealed", b"left over")
    DoomedFile.objects.create(name="uploads/00/left-over.sealed")
    queue.take_next(programme.colleague)
    snapshots.LARGE = 1
    snapshots.refresh_stale()


@story
def recall(patient):
    patient.identity |= {"date_of_birth": "1960-02-29", "reference": "SAMPLE-1", "email": "sample@example.org"}
    visit = patient.visit({"right": retina(), "left": retina()}, (), diabetes="type_2", acuity_left="6/9")
    marks = [{"capture": str(visit.captures.first().id), "x": 0.4, "y": 0.5, "note": "Dust on the lens"}]
    patient.grade(visit, 0, right=0, note="Rien à signaler. لا شيء", marks=marks)


@story
def recall_with_a_note_and_an_owner(patient):
    visit = patient.record(patient.screened(0), "note")
    patient.assign(visit, owner=patient.programme.colleague)


@story
def cleared_by_the_model(patient):
    visit = patient.visit({"left": retina(150)})
    clearance.is_sampled = lambda *_: False
    patient.programme.configure(patient.campaign, cleared_by=visit.captures.get().result.bundle)
    visit.refresh_from_db()
    clearance._offer(visit)  # noqa: SLF001 - the public way needs 50 referable cases first
    patient.programme.configure(patient.campaign, cleared_by="")


@story
def mild_under_the_first_table(patient):
    patient.screened(1)


@story
def mild_under_the_second_table(patient):
    yield MONTH_OF_CHANGE
    patient.screened(1)


@story
def moderate_under_the_second_table(patient):
    yield MONTH_OF_CHANGE
    patient.screened(2)


@story
def amended_after_the_table_changed(patient):
    visit = patient.screened(3)
    yield MONTH_OF_CHANGE
    patient.grade(visit, 2, reason="The beading was a reflection.")


@story
def referred_after_the_table_changed(patient):
    visit = patient.screened(0)
    yield MONTH_OF_CHANGE
    patient.grade(visit, 2, reason="I had missed a haemorrhage.")


@story
def ungradable(patient):
    patient.screened(UNGRADABLE)


@story
def ungradable_twice(patient):
    patient.screened(UNGRADABLE)
    yield 1
    patient.screened(UNGRADABLE)


@story
def one_eye_left_out(patient):
    patient.screened(0, absent=(), skipped={"right": "declined"})


@story
def moderate_with_one_eye_left_out(patient):
    patient.screened(2, absent=())


@story
def referred_to_no_facility(patient):
    patient.site = None
    patient.record(patient.screened(2), "note")


@story
def sent(patient):
    patient.record(patient.screened(eye(1, others=["glaucoma"])), "sent")


@story
def booked(patient):
    yield LAST_MONTH
    patient.record(patient.screened(4), "sent", "booked")


@story
def booked_with_a_new_owner(patient):
    visit = patient.record(patient.screened(3), "booked")
    patient.assign(visit, owner=patient.programme.colleague)


@story
def missed(patient):
    visit = patient.record(patient.screened(3), "sent", "booked")
    yield 1
    patient.record(visit, "missed")


@story
def missed_and_booked_again(patient):
    patient.record(patient.record(patient.screened(3), "booked", "missed"), "booked", in_days=40)


@story
def attended(patient):
    visit = patient.record(patient.screened(3), "booked")
    yield 1
    patient.record(visit, "attended")


@story
def attended_and_then_moved(patient):
    patient.assign(patient.record(patient.screened(3), "attended"), patient.programme.hospital)


@story
def booking_voided_by_a_move(patient):
    visit = patient.record(patient.screened(4), "sent", "booked")
    patient.assign(visit, patient.programme.hospital)


@story
def moved_and_then_booked(patient):
    visit = patient.record(patient.screened(3), "sent")
    patient.assign(visit, patient.programme.hospital, patient.programme.doctor)
    patient.record(visit, "booked")


@story
def treated(patient):
    patient.record(patient.screened(4), "booked", "attended", "treated")


@story
def monitored(patient):
    patient.record(patient.screened(3), "attended", "monitored")


@story
def monitored_and_screened_again(patient):
    patient.record(patient.screened(3), "attended", "monitored")
    yield 4
    patient.screened(1)


@story
def discharged(patient):
    visit = patient.screened(2)
    yield 1
    patient.record(visit, "attended", "seen")


@story
def referral_declined(patient):
    patient.record(patient.screened(2), "declined")


@story
def declined_and_referred_again(patient):
    patient.record(patient.screened(2), "booked", "declined")
    yield 6
    patient.screened(4)


@story
def referral_unreachable(patient):
    patient.record(patient.screened(4), "sent", "booked", "unreachable")


@story
def recall_unreachable(patient):
    patient.record(patient.screened(0), "unreachable")


@story
def retake_declined(patient):
    patient.record(patient.screened(UNGRADABLE), "declined")


@story
def died(patient):
    patient.record(patient.screened(3), "sent", "moved_or_died")


@story
def died_with_a_referral_open(patient):
    patient.screened(3)
    yield 1
    patient.record(patient.screened(0), "moved_or_died")


@story
def moved_away_and_came_back(patient):
    patient.record(patient.screened(0), "moved_or_died")
    yield 6
    patient.screened(0)


@story
def amended_to_normal(patient):
    visit = patient.record(patient.screened(3), "sent", "booked")
    patient.grade(visit, 0, reason="These were another person's grades.")


@story
def amended_to_normal_and_back(patient):
    visit = patient.record(patient.screened(3), "booked")
    patient.grade(visit, 0, reason="A slip.")
    patient.grade(visit, 3, reason="It was no slip.")


@story
def amended_to_urgent(patient):
    visit = patient.record(patient.screened(2), "booked")
    patient.grade(visit, 4, reader=patient.programme.colleague, reason="New vessels at the disc.")


@story
def amended_to_urgent_after_discharge(patient):
    visit = patient.record(patient.screened(2), "attended", "seen")
    yield 1
    patient.grade(visit, 4, reason="New vessels at the disc.")


@story
def erased(patient):
    patient.record(patient.screened(3), "sent")
    erasure.withdraw_consent(patient.programme.administrator, Participant.objects.get(id=patient.id))


@story
def erased_and_came_back(patient):
    erased(patient)
    yield 3
    patient.screened(0)


@story
def screened_again(patient):
    patient.screened(0)
    yield LAST_MONTH
    patient.screened(0)


@story
def referred_and_later_normal(patient):
    patient.record(patient.screened(3), "booked")
    yield 1
    patient.screened(0)


@story
def merged_with_two_referrals(patient):
    patient.record(patient.screened(2), "sent")
    yield 1
    again = Patient(patient.programme, patient.identity["name"])
    visit = again.screened(4)
    again.assign(visit, patient.programme.hospital, patient.programme.colleague)
    again.record(visit, "booked")
    administrator = patient.programme.administrator
    both = Participant.objects.filter(id__in=[patient.id, again.id])
    merging.merge(administrator, merging.propose(administrator, *both))


@story
def booked_and_later_sent_elsewhere(patient):
    patient.record(patient.screened(4), "booked", in_days=60)
    yield 1
    later = patient.screened(2)
    patient.assign(later, patient.programme.hospital)
    patient.record(later, "sent")


@story
def booked_and_later_referred_again(patient):
    patient.record(patient.screened(2), "booked", in_days=60)
    yield 1
    patient.screened(4)


@story
def discharged_beside_a_later_referral(patient):
    earlier = patient.screened(2)
    yield 1
    patient.record(patient.screened(3), "booked", "missed")
    patient.record(earlier, "attended", "seen")


@story
def discharged_after_a_later_visit(patient):
    earlier = patient.screened(2)
    yield 1
    patient.screened(0)
    yield 1
    patient.record(earlier, "attended", "seen")


@story
def counting_fingers(patient):
    patient.screened(0, acuity_left="CF")


@story
def pregnant(patient):
    patient.screened(0, pregnant=True, diabetes="type_1")


@story
def laser_scars(patient):
    patient.screened(eye(0, laser=True))


@story
def unread(patient):
    patient.visit()


@story
def unread_with_a_recall_open(patient):
    patient.screened(0)
    yield LAST_MONTH
    patient.visit()


@story
def photographed_after_grading(patient):
    visit = patient.record(patient.screened(3), "sent")
    patient.photograph(visit, "left", retina())
    analyse()


@story
def moderate_awaiting_a_second_read(patient):
    patient.campaign = patient.programme.south
    patient.screened(2)


@story
def urgent_awaiting_adjudication(patient):
    patient.campaign = patient.programme.south
    patient.grade(patient.screened(4), 1, patient.programme.colleague)


@story
def adjudicated(patient):
    patient.campaign = patient.programme.south
    visit = patient.grade(patient.screened(4), 1, patient.programme.colleague)
    patient.grade(visit, 2, patient.programme.adjudicator, note="No new vessels.")


@story
def oct_volume(patient):
    layers = np.zeros((384, 512), np.uint8)
    layers[160:176] = 200
    layers[176:224] = 90
    layers[224:240] = 230
    scan = images.oct_volume([Image.fromarray(layers), Image.fromarray(layers[::-1])], "R")
    visit = patient.visit({"right": scan, "left": retina()}, ())
    patient.grade(visit, 0, right=eye(None, gradable=False, photographed=False, oedema="", scan="centre"))


@story
def no_retina(patient):
    squares = np.kron(np.indices((4, 4)).sum(0) % 2, np.ones((32, 32)))
    chessboard = np.dstack([squares * 255, squares * 255, np.full_like(squares, 200)]).astype(np.uint8)
    patient.visit({"left": images.encode(Image.fromarray(chessboard))})


@story
def unreadable_file(patient):
    patient.visit({"left": b"This is no picture."})


@story
def lesion_map(patient):
    visit = patient.screened(2)
    enqueue(visit.captures.get(), Lane.LIVE_LESIONS)
    process_next()


@story
def notice_failed(patient):
    patient.identity["phone"] = DEAD_NUMBER
    patient.screened(4)
    _keep_trying_notices(patient.programme)


@story
def withdrawal_notice_failed(patient):
    yield MONTH_OF_EMAIL
    visit = patient.screened(3)
    facility = Facility.objects.create(campaign=patient.campaign, name="Sample annexe", email=DEAD_MAILBOX)
    patient.assign(visit, facility)
    patient.record(visit, "booked")
    patient.grade(visit, 0, reason="These were another person's grades.")
    _keep_trying_notices(patient.programme)


def _keep_trying_notices(programme):
    while waiting := Notice.objects.filter(delivery=Delivery.WAITING).order_by("due_at").first():
        programme.clock.time = max(programme.clock.time, waiting.due_at)
        notices.send_due()


@story
def no_phone(patient):
    del patient.identity["phone"]
    patient.screened(4)


@story
def on_the_roster(patient):
    administrator = patient.programme.administrator
    content = b"Name,Record number\nSample on the roster,SAMPLE-2\nSample possible duplicate,SAMPLE-3\n"
    draft = roster.save_draft(administrator, patient.campaign, content)
    roster.import_roster(administrator, draft, roster_file.read_roster(content))
    merging.propose(administrator, *Participant.objects.filter(invited=True))
