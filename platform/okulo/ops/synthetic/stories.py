"""What happens to each made-up person. Every rate here is invented, to give each page something to show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random

from okulo.clinical.examinations import Examination, ExaminedEye, Treatment
from okulo.clinical.findings import SIDES, EyeFinding, Findings, Oedema, Stage
from okulo.clinical.record import Happening

STAGE_WEIGHTS = (62, 18, 11, 5, 4)
ACUITY_BY_STAGE = ("6/6", "6/6", "6/9", "6/12", "6/24")
UNGRADABLE = EyeFinding(gradable=False, stage=None)
YEAR = timedelta(days=365)


@dataclass(frozen=True)
class Attendance:
    """A booking on a screening day. Someone who came has each eye's grade, and the day on which it was given."""

    on: date
    eyes: Findings | None = None
    graded_on: date | None = None


@dataclass(frozen=True)
class Episode:
    """One fact of someone's care. `clinical.record.Event` describes `day`."""

    what: Happening
    on: date
    day: date | None = None
    eyes: Examination = field(default_factory=dict)


def acuity_of(eye: EyeFinding) -> str:
    return ACUITY_BY_STAGE[eye.stage or 0]


class Story:
    """One person's screenings and care, from their registration until today."""

    def __init__(self, random: Random, registered_on: date, clinic_days: Sequence[date], today: date) -> None:
        self.random = random
        self.today = today
        self.registered_on = registered_on
        self.attendances: list[Attendance] = []
        self.episodes: list[Episode] = []
        self.stage = random.choices(list(Stage), STAGE_WEIGHTS)[0]
        self.chance_of_coming = random.choices((0.9, 0.3), (85, 15))[0]
        # When they are next to be screened, or None once they are the hospital's or have left.
        self.due_on: date | None = registered_on + self._days(0, 190)
        for day in clinic_days:
            if self.due_on and self.due_on <= day < today:
                self._invite(day)

    def _days(self, least: int, most: int) -> timedelta:
        return timedelta(days=self.random.randint(least, most))

    def _happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def _add(self, what: Happening, on: date, day: date | None = None, eyes: Examination | None = None) -> bool:
        """Adds an episode unless its day is still to come, and says whether it did."""
        if on < self.today:
            self.episodes.append(Episode(what, on, day, eyes or {}))
        return on < self.today

    def _invite(self, day: date) -> None:
        if not self._happens(self.chance_of_coming):
            self._stay_away(day)
            return
        graded_on = min(day + self._days(*((22, 35) if self._happens(0.1) else (0, 12))), self.today - timedelta(1))
        had_retake = any(UNGRADABLE in each.eyes.values() for each in self.attendances[-3:] if each.eyes)
        graded = self._graded_stage()
        eyes = self._eyes(graded)
        if graded < Stage.MODERATE and not had_retake and self._happens(0.07):
            eyes[self.random.choice(SIDES)] = UNGRADABLE
        self.attendances.append(Attendance(day, eyes, graded_on))
        if graded >= Stage.MODERATE:
            self._refer(graded_on, is_urgent=graded == Stage.PROLIFERATIVE)
            return
        self._add(Happening.REACHED, graded_on + timedelta(days=2))
        if UNGRADABLE in eyes.values():
            self.due_on = graded_on + self._days(7, 30)
        elif self.stage >= Stage.MODERATE:
            self._reach_the_hospital_unreferred(day)
        else:
            self.due_on = day + YEAR + self._days(-20, 70)
            self.stage = Stage(self.stage + self._happens(0.15))

    def _stay_away(self, day: date) -> None:
        self.attendances.append(Attendance(day))
        news = (Happening.NOT_REACHED, Happening.REACHED, Happening.REFUSED, Happening.MOVED, Happening.DIED)
        what = self.random.choices(news, (50, 30, 8, 8, 4))[0]
        self._add(what, day + self._days(1, 6))
        will_be_asked_again = what in {Happening.NOT_REACHED, Happening.REACHED}
        self.due_on = day + self._days(30, 150) if will_be_asked_again else None

    def _graded_stage(self) -> Stage:
        slip = self.random.choices((-1, 0, 1), (10, 80, 10))[0]
        return Stage(min(max(self.stage + slip, Stage.NONE), Stage.PROLIFERATIVE))

    def _eyes(self, stage: Stage) -> dict[str, EyeFinding]:
        worse = EyeFinding(gradable=True, stage=stage, oedema=Oedema.NONE)
        better = EyeFinding(gradable=True, stage=max(stage - 1, Stage.NONE), oedema=Oedema.NONE)
        return dict(zip(SIDES, (worse, better), strict=True))

    def _refer(self, graded_on: date, *, is_urgent: bool) -> None:
        self.due_on = None
        day = graded_on + self._days(1, 2)
        if self._happens(0.12):
            for attempt in range(self.random.randint(1, 3)):
                self._add(Happening.NOT_REACHED, day + timedelta(weeks=attempt))
            return
        self._add(Happening.REACHED, day)
        self._add(Happening.SENT, day)
        for _booking in range(2):
            booked_on = day + self._days(1, 3 if is_urgent else 16)
            day = booked_on + (self._days(5, 28) if is_urgent else self._days(25, 120))
            self._add(Happening.BOOKED, booked_on, day)
            if self._happens(0.8):
                self._add(Happening.ATTENDED, day)
                self._examine(day)
                return
            self._add(Happening.MISSED, day)

    def _reach_the_hospital_unreferred(self, day: date) -> None:
        self.due_on = None
        self._examine(day + self._days(60, 200))

    def _examine(self, day: date) -> None:
        """Has the hospital see them, and go on reviewing them until it discharges them or loses them."""
        if self.stage < Stage.MODERATE:
            self._add(Happening.DISCHARGED, day, eyes=self._examination())
            self.due_on = day + YEAR
            return
        needs_laser = self.stage >= Stage.SEVERE
        while True:
            review = day + self._days(90, 200)
            what = Happening.TREATED if needs_laser else Happening.MONITORED
            if not self._add(what, day, review, self._examination(lasered=needs_laser)) or self._happens(0.1):
                return
            needs_laser = False
            day = review

    def _examination(self, *, lasered: bool = False) -> Examination:
        return {
            side: ExaminedEye(
                eye,
                acuity_of(eye),
                [Treatment.PANRETINAL_LASER] if lasered and eye.stage == self.stage else [],
            )
            for side, eye in self._eyes(self.stage).items()
        }
