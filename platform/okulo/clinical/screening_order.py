"""The order in which people who are due are offered screening: by risk and by lateness.

Each group has a head start, and counts as that much later than it is. So risk comes first among people who are equally
late, and nobody at low risk waits for ever. The figures are this project's own.
"""

from dataclasses import dataclass
from datetime import timedelta

from okulo.clinical.reasons import PREGNANCY, Concern
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind

AHEAD_OF_ALL = timedelta(days=3650)
RECALL_AHEAD = timedelta(days=30)
WITH_RETINOPATHY = tuple(name for name, reason in REASONS.items() if reason.concern >= Concern.EARLY_DISEASE)


@dataclass(frozen=True)
class RiskGroup:
    """People whose next step is of one kind, for some reasons or for all but some."""

    kind: Kind
    head_start: timedelta
    # How long before the due date they may be screened. With none, the sooner the better.
    earliest: timedelta | None = None
    reasons: tuple[str, ...] = ()
    other_than: tuple[str, ...] = ()


RISK_GROUPS = (
    RiskGroup(Kind.RETAKE, AHEAD_OF_ALL),
    RiskGroup(Kind.RECALL, AHEAD_OF_ALL, timedelta(days=14), reasons=(PREGNANCY.name,)),
    RiskGroup(Kind.RECALL, timedelta(days=180), RECALL_AHEAD, reasons=WITH_RETINOPATHY),
    RiskGroup(Kind.INVITE, timedelta(days=90)),
    RiskGroup(Kind.RECALL, timedelta(0), RECALL_AHEAD, other_than=(PREGNANCY.name, *WITH_RETINOPATHY)),
)
TO_BE_SCREENED = (Kind.RETAKE, Kind.RECALL, Kind.INVITE)
