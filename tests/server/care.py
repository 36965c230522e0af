"""Following people up, through the services."""

from datetime import timedelta

from django.utils import timezone

from okulo.care import facts
from okulo.care.models import NextStep
from okulo.clinical.examinations import ExaminedEye
from okulo.clinical.findings import EyeFinding
from okulo.clinical.record import Happening
from okulo.reporting.failsafe import checks


def screened(world, stage=3, **visit):
    """Returns a person whose right eye was graded so."""
    visit = world.visit(**visit)
    world.grade(visit, right=stage, left=0)
    return visit.person


def record(user, person, what, note="Noted", **details):
    return facts.record_fact(user, person, facts.Entry(Happening(what), note=note, **details))


def examined(**eyes):
    """Makes a hospital's findings from each eye's stage."""
    return {side: ExaminedEye(EyeFinding(True, stage, "none")) for side, stage in eyes.items()}


def step_of(person):
    return NextStep.objects.get(person=person)


def state_of(person):
    step = step_of(person)
    return step.kind, step.status


def in_days(days):
    return timezone.localdate() + timedelta(days)


def failing(world):
    return {name for name, check in checks(world.administrator).items() if check.rows.exists()}
