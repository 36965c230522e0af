"""A campaign in numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np
from django.db import models
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import TruncMonth

from okulo.campaigns.models import Campaign
from okulo.care.models import IS_REFERRAL, Fact, Notice
from okulo.clinical.findings import Stage
from okulo.clinical.progress import Status
from okulo.clinical.record import Happening
from okulo.grading.models import Case, EyeGrade, FinalGrade, has_ungradable_eye
from okulo.people.models import is_of_the_tray
from okulo.reporting.metrics import Figures
from okulo.screening.models import BOTH_EYES, Booking, Eye, Visit, has_photograph

MOST_TIMED = 20_000
MONTHS_SHOWN = 12
SOURCES = {"worker": "visit__worker__username", "camera": "visit__camera__name"}


def overview(campaign: Campaign) -> Figures:
    screenings = campaign.visits.filter(has_photograph())
    finals = campaign.final_grades.standing().filter(_shows(Eye.values)).order_by()
    groups = _grouped(finals)
    stages = _stages(groups)
    months = screenings.annotate(month=TruncMonth("captured_at")).values_list("month").annotate(Count("id"))
    return {
        "funnel": _funnel(campaign, screenings, finals),
        "visits": sum(count for _, count in months),
        "unread": Case.objects.filter(campaign=campaign, unread=True).count(),
        "open_referrals": campaign.next_steps.filter(IS_REFERRAL).count(),
        "stages": [stages[stage] for stage in Stage],
        "unstaged": {name: stages[name] for name in ("ungradable", "incomplete")},
        "months": [(f"{month:%Y-%m}", count) for month, count in sorted(months)[-MONTHS_SHOWN:]],
        "turnaround": _turnaround(campaign),
        "ungradable": {name: _ungradable_by(column, groups) for name, column in SOURCES.items()},
    }


def _shows(sides: Iterable[str]) -> Exists:
    """Tests whether a final grade is of a photograph of any of these sides."""
    return Exists(EyeGrade.objects.filter(reading=OuterRef("reading"), photographed=True, eye__in=sides))


def _grouped(finals: QuerySet[FinalGrade]) -> list[Mapping[str, Any]]:
    """Counts final grades by all that the charts tell apart, in one pass."""
    right, left = (Q(_shows([side])) for side in BOTH_EYES)
    is_whole = (right & left) | (~Q(visit__absent_eyes=[]) & (right | left))
    flaw = models.Case(
        When(has_ungradable_eye(), then=Value("ungradable")),
        When(is_whole, then=Value("")),
        default=Value("incomplete"),
    )
    return list(finals.annotate(flaw=flaw).values("stage", "flaw", *SOURCES.values()).annotate(count=Count("id")))


def _stages(groups: Iterable[Mapping[str, Any]]) -> Counter[int | str]:
    """Counts visits by their worse eye. Short of referable disease, that is unknown unless every eye was seen."""
    counts: Counter[int | str] = Counter()
    for group in groups:
        is_known = not group["flaw"] or (group["stage"] or 0) >= Stage.MODERATE
        counts[group["stage"] if is_known else group["flaw"]] += group["count"]
    return counts


def _ungradable_by(column: str, groups: Iterable[Mapping[str, Any]]) -> list[tuple[str | None, int, int]]:
    """Gives each worker's or camera's graded visits and the ungradable among them, worst first."""
    graded: Counter[str | None] = Counter()
    ungradable: Counter[str | None] = Counter()
    for group in groups:
        graded[group[column]] += group["count"]
        ungradable[group[column]] += group["count"] if group["flaw"] == "ungradable" else 0
    return sorted(((name, graded[name], ungradable[name]) for name in graded), key=lambda row: -row[2] / row[1])


def _funnel(campaign: Campaign, screenings: QuerySet[Visit], finals: QuerySet[FinalGrade]) -> dict[str, int]:
    """People, each counted once however often they came. Photographs in the tray are nobody's yet."""

    def people(**conditions: Q) -> dict[str, Count]:
        return {name: Count("visit__person", distinct=True, filter=each) for name, each in conditions.items()}

    unmatched = campaign.tray_entries.filter(is_of_the_tray("person")).values("person")
    register = campaign.people.filter(merged_into=None).exclude(id__in=unmatched)
    screenings = screenings.exclude(person__in=unmatched)
    finals = finals.exclude(visit__person__in=unmatched)
    messaged = Notice.objects.invitations().values("person")
    booked = Booking.objects.invited().values("person")
    referrals = campaign.visit_steps.filter(IS_REFERRAL).exclude(visit__person__in=unmatched)
    treatments = Fact.objects.filter(person__campaign=campaign, what=Happening.TREATED, retracted_at=None)
    return {
        "registered": register.count(),
        "invited": register.filter(id__in=messaged.union(booked)).count(),
        **screenings.aggregate(screened=Count("person", distinct=True)),
        **finals.aggregate(**people(read=Q(), graded=~Q(has_ungradable_eye()))),
        **referrals.aggregate(**people(referred=Q(), attended=Q(status=Status.ATTENDED))),
        **treatments.aggregate(treated=Count("person", distinct=True)),
    }


def _turnaround(campaign: Campaign) -> Figures | None:
    """Days from photograph to a visit's first final grade, over the most recent cases."""
    earlier = FinalGrade.objects.filter(visit=OuterRef("visit"), revision__lt=OuterRef("revision"))
    firsts = campaign.final_grades.filter(~Exists(earlier), _shows(Eye.values))
    times = firsts.order_by("-decided_at").values_list("decided_at", "visit__captured_at")[:MOST_TIMED]
    days = np.array([(decided - captured) / timedelta(days=1) for decided, captured in times])
    if not len(days):
        return None
    median, slowest_tenth = np.percentile(days, (50, 90)).tolist()
    bands = np.bincount(np.digitize(days, (1, 3, 7, 21)), minlength=5).tolist()
    return {"median": median, "slowest_tenth": slowest_tenth, "bands": bands}
