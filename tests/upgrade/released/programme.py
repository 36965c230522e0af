"""Runs two staffed campaigns through the services of Okulo 0.1, on a clock of its own."""

import uuid
from datetime import UTC, datetime, timedelta
from itertools import count

import pyotp
from django.conf import settings
from django.utils import timezone
from okulo.project import installation
from okulo.referrals import gateways, notices, progress
from okulo.referrals.findings import EyeFinding
from okulo.screening.job_queue import due_jobs
from okulo_worker.jobs.process import process_next

from okulo.accounts import second_factor, users
from okulo.campaigns import configuration, devices, members
from okulo.campaigns.models import Camera, Facility, Protocol, Role, Site
from okulo.grading import readings
from okulo.screening import capture_intake, intake
from okulo.screening.models import LESION_LANES, Job, Visit
from okulo.vault import store
from tests import images

PASSWORD = "a throwaway password"
FIRST_DAY = datetime(2025, 1, 6, 8, tzinfo=UTC)
UNGRADABLE = EyeFinding(gradable=False, stage=None)
# The gateways refuse these.
DEAD_NUMBER = "+1 555 0100 9999"
DEAD_MAILBOX = "nobody@example.org"
_serial = count()


class Clock:
    """Stands in for `timezone.now`, and moves on a little whenever it is read."""

    def __init__(self):
        self.time = FIRST_DAY

    def __call__(self):
        self.time += timedelta(milliseconds=10)
        return self.time


def retina(size=32):
    """Gives the CC0 retina as a different file each time, and small, since each is committed twice."""
    return images.encode(images.retina(size), subsampling="4:2:0") + str(next(_serial)).encode()


def eye(stage, **more):
    return EyeFinding(**{"gradable": True, "stage": stage, "oedema": "none"} | more)


def analyse():
    """Runs the waiting jobs, except for lesion maps, which are made only where a story asks for one."""
    while due_jobs().exists():
        process_next()
        Job.objects.filter(lane__in=LESION_LANES).delete()
    store.delete_doomed()


def _deliver(_notice, address, _subject, _text):
    if address in {DEAD_NUMBER, DEAD_MAILBOX}:
        raise gateways.UndeliveredError("refused")


class Programme:
    """Holds the staff and places that every story shares."""

    def __init__(self):
        self.clock = Clock()
        timezone.now = self.clock
        gateways.deliver = _deliver
        settings.SMS_URL = "unused"
        installation.upgrade()
        self.administrator = users.create_user("sample", "administrator", can_create_campaigns=True)
        users.set_password(self.administrator, PASSWORD)
        self.north = configuration.create_campaign(self.administrator, "Sample north")
        self.south = configuration.create_campaign(self.administrator, "Sample south")
        self.configure(self.south, protocol=Protocol.DOUBLE)
        self.worker = self._member("worker", Role.FIELD_WORKER)
        users.set_password(
            members.add_member(self.administrator, self.north, "phone-owner", Role.FIELD_WORKER), PASSWORD
        )
        self.doctor = self._member("doctor", Role.OPHTHALMOLOGIST)
        self.colleague = self._member("colleague", Role.OPHTHALMOLOGIST)
        self.adjudicator = self._member("adjudicator", Role.OPHTHALMOLOGIST)
        self.clinic = Facility.objects.create(campaign=self.north, name="Sample clinic", email="clinic@example.org")
        self.hospital = Facility.objects.create(campaign=self.north, name="Sample hospital", email="eyes@example.org")
        Facility.objects.create(campaign=self.south, name="Sample infirmary")
        self.site = Site.objects.create(campaign=self.north, name="Sample market", facility=self.clinic)
        self.camera = Camera.objects.create(campaign=self.north, name="Sample camera")
        self.secrets = {"password": PASSWORD} | self._second_factor() | self._tokens()

    def _member(self, username, role):
        user = members.add_member(self.administrator, self.north, username, role)
        users.set_password(user, PASSWORD)
        return members.add_member(self.administrator, self.south, username, role)

    def _second_factor(self):
        secret = pyotp.random_base32()
        recovery_codes = second_factor.turn_on(self.doctor, secret, pyotp.TOTP(secret).at(self.clock()))
        return {"second_factor": secret, "recovery_code": recovery_codes[0]}

    def _tokens(self):
        self.device, token = devices.enrol(self.worker, self.worker, self.north, "Sample phone")
        lost, revoked_token = devices.enrol(self.worker, self.worker, self.north, "Lost phone")
        devices.revoke(self.administrator, lost)
        return {"device_token": token, "revoked_token": revoked_token}

    def configure(self, campaign, **changes):
        for name, value in changes.items():
            setattr(campaign, name, value)
        configuration.save_settings(self.administrator, campaign, list(changes))

    def send_notices(self):
        notices.queue_reminders()
        notices.send_due()


class Patient:
    """Takes one made-up person through the programme."""

    def __init__(self, programme, name):
        self.programme = programme
        self.id = uuid.uuid4()
        self.identity = {"name": name, "phone": f"+1 555 0100 {next(_serial):04}"}
        self.campaign = programme.north
        self.site = programme.site.id

    @property
    def sender(self):
        device = self.programme.device if self.campaign == self.programme.north else None
        return intake.Sender(self.programme.worker, self.campaign.id, device)

    def visit(self, files=None, absent=("right",), skipped=None, **context):
        """Photographs and analyses a visit. Most have one eye, to keep the fixtures small."""
        visit = self.start_visit(**context)
        for side, file in (files or {"left": retina()}).items():
            self.photograph(visit, side, file)
        intake.finish_visit(self.sender, visit, list(absent), skipped or {})
        analyse()
        return visit

    def start_visit(self, **context):
        visit_id = uuid.uuid4()
        camera = self.programme.camera.id
        start = intake.VisitStart(self.id, "given", timezone.now(), self.identity, context, self.site, camera)
        intake.start_visit(self.sender, visit_id, start)
        return Visit.objects.get(id=visit_id)

    def photograph(self, visit, side, file, bulk=False):
        arrival = capture_intake.Arrival(uuid.uuid4(), visit.id, file, side, bulk=bulk)
        capture_intake.receive_capture(self.sender, visit, arrival)

    def grade(self, visit, left, reader=None, right=None, **remarks):
        """Saves a read, or with a `reason` an amendment. An eye is a stage or a whole finding."""
        visit.refresh_from_db()
        given = {side: each for side, each in {"right": right, "left": left}.items() if each is not None}
        findings = {side: eye(each) if isinstance(each, int) else each for side, each in given.items()}
        submission = readings.Submission(visit.revision, findings, visit.readings.count(), 20, remarks)
        save = readings.amend if "reason" in remarks else readings.save_reading
        save(reader or self.programme.doctor, visit, submission)
        return visit

    def screened(self, finding, **context):
        return self.grade(self.visit(**context), finding)

    def record(self, visit, *steps, in_days=20):
        """Records steps of a visit's open follow-up, each with a note. A booking is for `in_days` from today."""
        day = timezone.localdate() + timedelta(days=in_days)
        for step in steps:
            note = f"A note on {step}, of {self.identity['name']}."
            progress.record_step(self.programme.administrator, visit.follow_ups.get(outcome=""), step, note, day)
        return visit

    def assign(self, visit, facility=None, owner=None):
        follow_up = visit.follow_ups.get(outcome="")
        progress.assign(
            self.programme.administrator, follow_up, facility or follow_up.facility, owner or follow_up.owner
        )
