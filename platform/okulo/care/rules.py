"""The clinical rules, as pure functions. The most urgent eye decides the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from dateutil.relativedelta import relativedelta
from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.models import ReferralTable
from okulo.care.findings import EyeFinding, Oedema, Scan


class Kind(models.TextChoices):
    """In order of precedence."""

    URGENT = "urgent", _("Urgent referral")
    REFER = "refer", _("Referral")
    RETAKE = "retake", _("Retake")
    RECALL = "recall", _("Recall")


REFERRALS = (Kind.URGENT, Kind.REFER)


class Reason(models.TextChoices):
    """In order of precedence, where two give the same action."""

    PROLIFERATIVE = "proliferative", _("Proliferative retinopathy")
    CENTRE_OEDEMA = "centre_oedema", _("Suspected oedema at the centre of the macula")
    NEW_VESSELS = "new_vessels", _("Neovascularisation on OCT")
    SEVERE = "severe", _("Severe retinopathy")
    OEDEMA = "oedema", _("Suspected macular oedema")
    MODERATE = "moderate", _("Moderate retinopathy")
    OTHER = "other", _("Another eye condition is suspected")
    UNGRADABLE = "ungradable", _("An eye could not be graded")
    INCOMPLETE = "incomplete", _("An eye was not photographed")
    MILD = "mild", _("Mild retinopathy")
    NONE = "none", _("No retinopathy seen")
    RETURN = "return", _("Back to screening after a referral")


@dataclass(frozen=True)
class Decision:
    kind: Kind
    months: int
    reason: Reason

    def due_on(self, captured_on: date) -> date:
        return captured_on + relativedelta(months=self.months)

    @property
    def rank(self) -> tuple[int, int, int]:
        """The lower, the more pressing."""
        return list(Kind).index(self.kind), self.months, list(Reason).index(self.reason)

    @property
    def for_disease(self) -> bool:
        return self.kind in REFERRALS and self.reason != Reason.UNGRADABLE


LOW_RESOURCE = {
    Reason.NONE: (Kind.RECALL, 12),
    Reason.MILD: (Kind.RECALL, 12),
    Reason.MODERATE: (Kind.REFER, 6),
    Reason.SEVERE: (Kind.REFER, 3),
    Reason.PROLIFERATIVE: (Kind.URGENT, 1),
    Reason.OEDEMA: (Kind.REFER, 3),
    Reason.CENTRE_OEDEMA: (Kind.URGENT, 1),
    # The published table is silent on the rest. An eye that can't be seen is treated as possibly severe.
    Reason.UNGRADABLE: (Kind.REFER, 3),
    Reason.INCOMPLETE: (Kind.RETAKE, 1),
    Reason.NEW_VESSELS: (Kind.URGENT, 1),
    Reason.OTHER: (Kind.REFER, 3),
}
TABLES: Mapping[str, Mapping[Reason, tuple[Kind, int]]] = {
    ReferralTable.LOW_RESOURCE: LOW_RESOURCE,
    ReferralTable.HIGH_RESOURCE: LOW_RESOURCE | {Reason.MILD: (Kind.RECALL, 6), Reason.MODERATE: (Kind.REFER, 3)},
}
FIRST_RETAKE = Decision(Kind.RETAKE, 1, Reason.UNGRADABLE)
RETURN_TO_SCREENING = Decision(Kind.RECALL, 12, Reason.RETURN)
BY_STAGE = (Reason.NONE, Reason.MILD, Reason.MODERATE, Reason.SEVERE, Reason.PROLIFERATIVE)
BY_OEDEMA: Mapping[str, Reason] = {Oedema.NON_CENTRE: Reason.OEDEMA, Oedema.CENTRE: Reason.CENTRE_OEDEMA}
BY_SCAN: Mapping[str, Reason] = {
    Scan.NON_CENTRE: Reason.OEDEMA,
    Scan.CENTRE: Reason.CENTRE_OEDEMA,
    Scan.NEW_VESSELS: Reason.NEW_VESSELS,
    Scan.OTHER: Reason.OTHER,
}


def reasons_in(eye: EyeFinding) -> set[Reason]:
    stage = None if eye.stage is None else BY_STAGE[eye.stage]
    other = Reason.OTHER if eye.others else None
    return set(filter(None, (stage, BY_OEDEMA.get(eye.oedema), BY_SCAN.get(eye.scan), other)))


def is_referable(eye: EyeFinding) -> bool:
    return any(LOW_RESOURCE[reason][0] in REFERRALS for reason in reasons_in(eye))


def decide(eyes: Sequence[EyeFinding], table: str, *, complete: bool, already_retaken: bool) -> Decision:
    reasons = {reason for eye in eyes for reason in reasons_in(eye)}
    if not complete or not any(eye.photographed for eye in eyes):
        reasons.add(Reason.INCOMPLETE)
    decisions = [Decision(*TABLES[table][reason], reason) for reason in reasons]
    if any(eye.photographed and (not eye.gradable or eye.stage is None) for eye in eyes):
        unseen = Decision(*TABLES[table][Reason.UNGRADABLE], Reason.UNGRADABLE)
        # An unseen eye hastens a referral for disease, which keeps its reason so that no retake can cancel it.
        for_disease = [replace(each, months=min(each.months, unseen.months)) for each in decisions if each.for_disease]
        decisions = for_disease or [*decisions, unseen if already_retaken else FIRST_RETAKE]
    return min(decisions, key=lambda each: each.rank)
