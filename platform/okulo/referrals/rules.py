"""The clinical rules, as pure functions. The most urgent eye decides the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from dateutil.relativedelta import relativedelta
from django.db import models

from okulo.campaigns.models import ReferralTable


class Stage(models.IntegerChoices):
    NONE = 0, "None"
    MILD = 1, "Mild"
    MODERATE = 2, "Moderate"
    SEVERE = 3, "Severe"
    PROLIFERATIVE = 4, "Proliferative"


class Oedema(models.TextChoices):
    NONE = "none", "None"
    NON_CENTRE = "non_centre", "Away from centre"
    CENTRE = "centre", "At the centre"


class Kind(models.TextChoices):
    """In order of precedence."""

    URGENT = "urgent", "Urgent referral"
    REFER = "refer", "Referral"
    RETAKE = "retake", "Retake"
    RECALL = "recall", "Recall"


REFERRALS = (Kind.URGENT, Kind.REFER)


class Reason(models.TextChoices):
    """In order of precedence, where two give the same action."""

    PROLIFERATIVE = "proliferative", "Proliferative retinopathy"
    CENTRE_OEDEMA = "centre_oedema", "Suspected oedema at the centre of the macula"
    SEVERE = "severe", "Severe retinopathy"
    OEDEMA = "oedema", "Suspected macular oedema"
    MODERATE = "moderate", "Moderate retinopathy"
    UNGRADABLE = "ungradable", "An eye could not be graded"
    INCOMPLETE = "incomplete", "An eye was not photographed"
    MILD = "mild", "Mild retinopathy"
    NONE = "none", "No retinopathy seen"


@dataclass(frozen=True)
class EyeFinding:
    """An ungradable eye may still have a stage: disease seen on a poor image counts."""

    gradable: bool
    stage: int | None
    oedema: str | None


@dataclass(frozen=True)
class Decision:
    kind: Kind
    months: int
    reason: Reason

    def due_on(self, captured_on: date) -> date:
        return captured_on + relativedelta(months=self.months)


LOW_RESOURCE = {
    Reason.NONE: (Kind.RECALL, 12),
    Reason.MILD: (Kind.RECALL, 12),
    Reason.MODERATE: (Kind.REFER, 6),
    Reason.SEVERE: (Kind.REFER, 3),
    Reason.PROLIFERATIVE: (Kind.URGENT, 1),
    Reason.OEDEMA: (Kind.REFER, 3),
    Reason.CENTRE_OEDEMA: (Kind.URGENT, 1),
    # The published table is silent on these two. An eye that can't be seen is treated as possibly severe.
    Reason.UNGRADABLE: (Kind.REFER, 3),
    Reason.INCOMPLETE: (Kind.RETAKE, 1),
}
TABLES: Mapping[str, Mapping[Reason, tuple[Kind, int]]] = {
    ReferralTable.LOW_RESOURCE: LOW_RESOURCE,
    ReferralTable.HIGH_RESOURCE: LOW_RESOURCE | {Reason.MILD: (Kind.RECALL, 6), Reason.MODERATE: (Kind.REFER, 3)},
}
FIRST_RETAKE = Decision(Kind.RETAKE, 1, Reason.UNGRADABLE)
BY_STAGE = (Reason.NONE, Reason.MILD, Reason.MODERATE, Reason.SEVERE, Reason.PROLIFERATIVE)
BY_OEDEMA: Mapping[str | None, Reason] = {Oedema.NON_CENTRE: Reason.OEDEMA, Oedema.CENTRE: Reason.CENTRE_OEDEMA}


def decide(eyes: Sequence[EyeFinding], table: str, *, complete: bool, already_retaken: bool) -> Decision:
    reasons = {BY_STAGE[eye.stage] for eye in eyes if eye.stage is not None}
    reasons |= {BY_OEDEMA[eye.oedema] for eye in eyes if eye.oedema in BY_OEDEMA}
    if not complete or not eyes:
        reasons.add(Reason.INCOMPLETE)
    decisions = [Decision(*TABLES[table][reason], reason) for reason in reasons]
    if any(not eye.gradable or eye.stage is None for eye in eyes):
        unseen = Decision(*TABLES[table][Reason.UNGRADABLE], Reason.UNGRADABLE)
        # An unseen eye hastens a referral for disease, which keeps its reason so that no retake can cancel it.
        for_disease = [
            replace(each, months=min(each.months, unseen.months)) for each in decisions if each.kind in REFERRALS
        ]
        decisions = for_disease or [*decisions, unseen if already_retaken else FIRST_RETAKE]
    return min(decisions, key=lambda each: (list(Kind).index(each.kind), each.months, list(Reason).index(each.reason)))
