"""Writes the made-up stories into the demo's campaign.

The facts go in as rows, since the services stamp everything with the present moment and would take minutes. Next steps
and scores are then worked out from those facts by the real rules. No picture is analysed, so there is no model result.
"""

from collections import defaultdict
from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from random import Random
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from okulo.accounts.models import User
from okulo.accounts.users import create_user
from okulo.audit.log import SYSTEM
from okulo.campaigns.models import Campaign, Facility, Site
from okulo.care import planning
from okulo.care.models import Fact, HospitalEye, Notice, StepChange
from okulo.clinical.checks import FOR_HOSPITALS, NEED_A_NOTE
from okulo.clinical.findings import Stage
from okulo.clinical.record import Happening
from okulo.grading import workflow
from okulo.grading.models import Basis, EyeGrade, FinalGrade, Reading, ReadingType
from okulo.ops.synthetic.drawing import drawn_eye
from okulo.ops.synthetic.people import identities
from okulo.ops.synthetic.stories import Attendance, Episode, Story, acuity_of
from okulo.people.identity import Identity, set_identity
from okulo.people.models import Person
from okulo.screening.models import Booking, BookingState, Capture, Consent, ScreeningDay, Shift, Visit
from okulo.vault import store

SEED = 21
CLINICS = ("Synthetic North clinic", "Synthetic Lakeside clinic", "Synthetic Market clinic")
STAFF = ("photographer", "grader", "doctor", "clerk")
# Each clinic is open every fourth week, from two years ago until two months from now.
WEEKS = range(-104, 8)
WEEKS_BETWEEN_DAYS = 4
PLACES = 25
BOOKED_AHEAD = 12
NOTICE = timedelta(days=14)
NOTE = "Made up for the demo."


@transaction.atomic
def add_history(campaign: Campaign, field_worker: User) -> None:
    """Gives a campaign that has nobody in it yet its made-up programme."""
    history = _History(campaign, field_worker)
    for identity in identities(history.random, list(history.days), history.today):
        history.add_person(identity)
    history.save()


def _at(day: date, hour: int) -> datetime:
    return datetime.combine(day, time(hour), timezone.get_current_timezone())


class _History:
    """Gathers rows by table, in an order in which they can be saved."""

    def __init__(self, campaign: Campaign, field_worker: User) -> None:
        self.campaign = campaign
        self.random = Random(SEED)  # noqa: S311 - no secret
        self.today = timezone.localdate()
        self.facility = Facility.objects.filter(campaign=campaign).earliest("name")
        # They have no password and no role, so nobody signs in as one, and no case ever waits for one.
        self.staff = {name: create_user(SYSTEM, f"synthetic-{name}", campaign.id) for name in STAFF}
        self.rows: dict[type[Model], list[Model]] = defaultdict(list)
        self.days = dict(self._add_clinic(number, name, field_worker) for number, name in enumerate(CLINICS))
        self.booked: dict[UUID, int] = defaultdict(int)
        self.registered_at: dict[UUID, datetime] = {}
        self.read_at: dict[UUID, datetime] = {}

    def _add[Row: Model](self, row: Row) -> Row:
        self.rows[type(row)].append(row)
        return row

    def _add_clinic(self, number: int, name: str, field_worker: User) -> tuple[UUID, dict[date, ScreeningDay]]:
        site = Site.objects.create(campaign=self.campaign, name=name, facility=self.facility)
        days = {}
        for week in WEEKS[number::WEEKS_BETWEEN_DAYS]:
            on = self.today + timedelta(weeks=week)
            day = ScreeningDay(campaign=self.campaign, site=site, date=on, places=PLACES, opens_at=time(9))
            days[on] = self._add(day)
            # Not today's, or whatever is uploaded to the demo would count as a walk-in.
            self._add(Shift(day=day, worker=field_worker if on > self.today else self.staff["photographer"]))
        return site.id, days

    def add_person(self, identity: Identity) -> None:
        days = self.days[UUID(identity["home_clinic"])]
        is_founder = self.random.random() < 0.5
        registered_on = self.today - timedelta(days=740 if is_founder else self.random.randint(20, 330))
        story = Story(self.random, registered_on, list(days), self.today)
        person = Person(id=uuid4(), campaign=self.campaign, invited=True)
        set_identity(person, identity)
        self.registered_at[person.id] = _at(registered_on, 8)
        for attendance in story.attendances:
            self._add_attendance(person, days[attendance.on], attendance)
        for episode in story.episodes:
            self._add_episode(person, episode)
        self._book_ahead(person, story, [day for on, day in days.items() if on >= self.today])
        person.save(force_insert=True)

    def _book_ahead(self, person: Person, story: Story, days: list[ScreeningDay]) -> None:
        """Part fills the next day at their clinic, so that some are left to book, and some to be told."""
        day = days[0]
        if story.due_on and story.due_on <= day.date and self.booked[day.id] < BOOKED_AHEAD:
            is_told = self.booked[day.id] % 3 > 0
            self._book(person, day, invited_at=timezone.now() if is_told else None, must_be_told=not is_told)

    def _book(self, person: Person, day: ScreeningDay, **details: object) -> Booking:
        self.booked[day.id] += 1
        day.places = max(day.places, self.booked[day.id])
        booked_at = min(_at(day.date - NOTICE, 9), timezone.now())
        known = {"booked_at": booked_at, "invited_at": booked_at, "must_be_told": False} | details
        return self._add(Booking(day=day, person=person, booked_by=self.staff["clerk"], **known))

    def _add_attendance(self, person: Person, day: ScreeningDay, attendance: Attendance) -> None:
        if not (attendance.eyes and attendance.graded_on):
            self._book(person, day, state=BookingState.MISSED)
            return
        visit = Visit(
            id=uuid4(),
            campaign=self.campaign,
            person=person,
            worker=self.staff["photographer"],
            site=day.site,
            consent=Consent.GIVEN,
            captured_at=_at(day.date, 10),
            context={f"acuity_{side}": acuity_of(eye) for side, eye in attendance.eyes.items()},
            finished=True,
            synthetic=True,
        )
        self._add(visit)
        person.last_visit_at = visit.captured_at
        self._book(person, day, state=BookingState.ATTENDED, visit=visit)
        stages = [eye.stage for eye in attendance.eyes.values() if eye.stage is not None]
        is_referable = max(stages) >= Stage.MODERATE
        for side in attendance.eyes:
            capture = self._add(Capture(id=uuid4(), visit=visit, eye=side))
            if is_referable:
                capture.image = capture.image_name
                store.put(capture.image, drawn_eye(side))
        for reader in ("grader", "doctor") if is_referable else ("grader",):
            reading = self._add_reading(visit, attendance, reader, _at(attendance.graded_on, 14 + (reader == "doctor")))
        final = FinalGrade(
            campaign=self.campaign,
            visit=visit,
            revision=0,
            reading=reading,
            basis=Basis.AGREED if is_referable else Basis.SINGLE,
            stage=max(stages),
            gradable=len(stages) == len(attendance.eyes),
            referable=is_referable,
            model_routine=False,
            independent=True,
            decided_at=self.read_at[reading.id],
        )
        self._add(final)
        if not is_referable and attendance.graded_on.weekday():
            # A referral's calls are in its story. Monday's results go untold, to give the report something to find.
            self._add_episode(person, Episode(what=Happening.REACHED, on=attendance.graded_on))

    def _add_reading(self, visit: Visit, attendance: Attendance, reader: str, at: datetime) -> Reading:
        reading = Reading(
            visit=visit,
            reader=self.staff[reader],
            revision=0,
            type=ReadingType.READ,
            assisted=False,
            by_doctor=reader == "doctor",
            seconds=150 if reader == "doctor" else 70,
        )
        self._add(reading)
        self.read_at[reading.id] = at
        for side, finding in (attendance.eyes or {}).items():
            self._add(EyeGrade(reading=reading, eye=side, **asdict(finding)))
        return reading

    def _add_episode(self, person: Person, episode: Episode) -> None:
        at = _at(episode.on, 16)
        fact = Fact(person=person, what=episode.what, at=at, recorded_at=at, by=self.staff["clerk"], day=episode.day)
        if episode.what in {*FOR_HOSPITALS, Happening.SENT}:
            fact.facility = self.facility
        if episode.what in NEED_A_NOTE:
            fact.seal("note", NOTE.encode())
        self._add(fact)
        for side, eye in episode.eyes.items():
            self._add(HospitalEye.of(fact, side, eye, self.campaign.protocol_version))

    def save(self) -> None:
        for table, rows in self.rows.items():
            table._default_manager.bulk_create(rows)
        self._backdate(Person, self.registered_at)
        self._backdate(Reading, self.read_at)
        visits = Visit.objects.filter(id=OuterRef("visit"))
        Capture.objects.filter(visit__campaign=self.campaign).update(received_at=Subquery(visits.values("captured_at")))
        workflow.open_graded_cases(self.campaign.visits.all())
        planning.refresh(list(self.registered_at))
        self._date_steps()
        Notice.objects.filter(person__campaign=self.campaign).delete()
        was_rung = Fact.objects.filter(person=OuterRef("person"), what=Happening.REACHED, at__gte=OuterRef("since"))
        self.campaign.next_steps.update(reminded=True, patient_told=Exists(was_rung))

    def _backdate[Row: (Person, Reading)](self, table: type[Row], moments: dict[UUID, datetime]) -> None:
        """Undoes the stamp that Django puts on each new row."""
        table.objects.bulk_update([table(id=key, created_at=at) for key, at in moments.items()], ["created_at"])

    def _date_steps(self) -> None:
        """Dates each step from the grade that led to it, so that waits show as they would have been."""
        graded_at = Subquery(FinalGrade.objects.filter(visit=OuterRef("visit")).values("decided_at"))
        self.campaign.visit_steps.update(created_at=graded_at)
        self.campaign.next_steps.update(since=Coalesce(graded_at, "since"))
        since = self.campaign.next_steps.filter(person=OuterRef("person")).values("since")
        StepChange.objects.filter(person__campaign=self.campaign).update(at=Subquery(since))
