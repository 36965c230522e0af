"""Measures what the planner starts from: the register as it stands, and the programme's own last year."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from itertools import batched, pairwise
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from okulo.analysis.thresholds import thresholds_of
from okulo.campaigns.models import Campaign
from okulo.campaigns.protocols import present_protocol, protocol_of
from okulo.care.histories import histories_of
from okulo.care.models import IS_REFERRAL
from okulo.clinical.calibration import HIGHEST_THRESHOLD, LOWEST_THRESHOLD, performance_at
from okulo.clinical.findings import Stage
from okulo.clinical.history import History
from okulo.clinical.progress import Status
from okulo.clinical.schemes import SCHEMES
from okulo.clinical.steps import REFERRALS, Kind
from okulo.grading import sampling
from okulo.grading.calibration_sample import COLUMNS, comparable_grades, person_in
from okulo.grading.models import Basis, Clearance, FinalGrade, Reading
from okulo.reporting.metrics import Figures, ratio

YEAR = timedelta(days=365)
MOST_PEOPLE = 20_000
MOST_GRADES = 20_000
BATCH = 2000
# Each threshold that is tried is the campaign's own, or a calibrated camera's, or the campaign's times one of these.
MULTIPLES = (0.25, 0.5, 2)
MOST_CAMERAS = 3
# A reader who leaves a case open over lunch has not been reading it.
LONGEST_READ_SECONDS = 1200
NO_RETINOPATHY = {scheme.retinopathy[0].reason for scheme in SCHEMES.values()}
CLEAR = {reason.name for reason in NO_RETINOPATHY if reason}


def planning_basis(campaign: Campaign) -> Figures:
    protocol = present_protocol(campaign)
    today = timezone.localdate()
    [rule] = (rule for reason, rule in protocol.rules.items() if reason in NO_RETINOPATHY)
    return {
        "interval_days": (rule.due_after(today) - today).days,
        "register": _register(campaign),
        "outcomes": _outcomes(campaign),
        "reading": _reading(campaign),
        "model": _model(campaign),
    }


def _register(campaign: Campaign) -> Figures:
    today = timezone.localdate()
    clear_since: Counter[int] = Counter()
    others_due_in: Counter[int] = Counter()
    steps = campaign.next_steps.filter(kind__in=(Kind.RECALL, Kind.RETAKE), due_on__isnull=False)
    groups = steps.values_list("reason", "protocol_version", "due_on").annotate(Count("pk"))
    for reason, version, due_on, count in groups:
        if reason in CLEAR:
            [rule] = (rule for each, rule in protocol_of(campaign.id, version).rules.items() if each.name == reason)
            clear_since[(rule.due_after(today) - due_on).days] += count
        else:
            others_due_in[(due_on - today).days] += count
    unseen = campaign.next_steps.filter(IS_REFERRAL).exclude(status__in=(Status.ATTENDED, Status.SET_ASIDE))
    return {
        "clear_since": list(clear_since.items()),
        "others_due_in": list(others_due_in.items()),
        "never_screened": campaign.next_steps.filter(kind=Kind.INVITE).count(),
        "unread": campaign.cases.filter(unread=True).count(),
        "referrals_waiting": unseen.count(),
    }


def _outcomes(campaign: Campaign) -> Figures:
    """Counts what last year's screenings led to. Ids are random, so the first people by id are a fair sample."""
    recent = campaign.visits.filter(captured_at__gte=timezone.now() - YEAR)
    people = recent.order_by("person_id").values_list("person", flat=True).distinct()[:MOST_PEOPLE]
    counts: Counter[str] = Counter()
    asked_back: Counter[int] = Counter()
    for batch in batched(people, BATCH, strict=False):
        for history in histories_of(batch).values():
            _count_outcomes(history, counts, asked_back)
    return {"counts": counts, "asked_back": list(asked_back.items())}


def _count_outcomes(history: History, counts: Counter[str], asked_back: Counter[int]) -> None:
    since = timezone.localdate() - YEAR
    graded = [visit for visit in history.visits if visit.has_photograph and visit.graded_on]
    for before, visit in pairwise([None, *graded]):
        if not (visit and visit.due_on and visit.on >= since):
            continue
        is_referred = visit.kind in REFERRALS
        counts.update(screenings=1, referred=int(is_referred), clear=int(visit.reason in CLEAR))
        if before and before.reason in CLEAR:
            counts.update(returns=1, returns_referred=int(is_referred), days_away=(visit.on - before.on).days)
        if not is_referred and visit.reason not in CLEAR:
            asked_back[(visit.due_on - visit.on).days] += 1


def _recent_grades(campaign: Campaign) -> QuerySet[FinalGrade]:
    return campaign.final_grades.standing().filter(decided_at__gte=timezone.now() - YEAR).order_by("-decided_at")


def _reading(campaign: Campaign) -> Figures:
    """Counts the reads that a visit takes, and how long one lasts. A case that the model cleared would take one."""
    visits = _recent_grades(campaign).values("visit")[:MOST_GRADES]
    readings = Reading.objects.filter(visit__in=visits).order_by().values_list("visit", "seconds", "amends")
    # Sifted here, since SQLite would go by the index of amendments, and so through nearly every reading.
    reads = [(visit, seconds) for visit, seconds, amends in readings if amends is None]
    times = [min(seconds, LONGEST_READ_SECONDS) for _visit, seconds in reads if seconds]
    return {
        "reads_a_screening": ratio(len(reads), len({visit for visit, _seconds in reads})),
        "timed": len(times),
        "seconds": ratio(sum(times), len(times)),
    }


def _model(campaign: Campaign) -> Figures:
    """Judges last year's visits again at each threshold, as if the model had been allowed to clear cases."""
    reads = Reading.objects.filter(visit=OuterRef("visit")).order_by().values("visit")
    finals = (_recent_grades(campaign) & comparable_grades(campaign)).annotate(
        reads=Subquery(reads.annotate(count=Count("id") - Count("amends")).values("count"))
    )
    scored = list(finals.values(*COLUMNS, "basis", "model_stage", "visit__case__clearance", "reads")[:MOST_GRADES])
    graded = [person_in(row) for row in scored if row["basis"] != Basis.MODEL]
    tried = []
    for threshold in _thresholds_to_try(campaign) if scored else ():
        performance = performance_at(graded, threshold)
        saved = sum(row["reads"] for row in scored if _would_clear(row, threshold)) * (1 - 1 / sampling.ONE_IN)
        tried.append(
            {
                "threshold": threshold,
                "reads_saved": saved / sum(row["reads"] for row in scored),
                "referable": performance.referable,
                "sensitivity": performance.sensitivity,
                "lower_bound": performance.lower_bound,
            }
        )
    return {"scored": len(scored), "default": thresholds_of(campaign).default, "thresholds": tried}


def _would_clear(row: Mapping[str, Any], threshold: float) -> bool:
    is_suitable = row["model_stage"] == Stage.NONE and row["visit__case__clearance"] != Clearance.UNSUITABLE
    return is_suitable and person_in(row).is_cleared_at(threshold)


def _thresholds_to_try(campaign: Campaign) -> list[float]:
    thresholds = thresholds_of(campaign)
    near = {min(max(thresholds.default * each, LOWEST_THRESHOLD), HIGHEST_THRESHOLD) for each in MULTIPLES}
    return sorted({thresholds.default, *near, *sorted(thresholds.by_camera.values())[:MOST_CAMERAS]})
