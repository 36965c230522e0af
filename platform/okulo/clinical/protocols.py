"""A protocol: the grading scheme, and what is done about each reason, and how soon. It is versioned data."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, Self

from okulo.clinical import reasons
from okulo.clinical.findings import Oedema, Stage
from okulo.clinical.reasons import Concern, Reason
from okulo.clinical.schemes import REASONS, SCHEMES
from okulo.clinical.schemes.scheme import Scheme
from okulo.clinical.steps import GRADED_KINDS, REFERRALS, Kind, Rule

LONGEST_INTERVAL_DAYS = 1095
LONGEST_SIGHT_THREATENING_DAYS = 183
LONGEST_URGENT_DAYS = 60

# The rules that every preset shares. `docs/clinical-rules.md` says which are published and which are Okulo's own.
GENERAL_RULES = {
    reasons.SUDDEN_LOSS: Rule(Kind.URGENT, 1),
    reasons.CENTRE_OEDEMA: Rule(Kind.URGENT, 30),
    reasons.NEW_VESSELS: Rule(Kind.URGENT, 30),
    reasons.OEDEMA: Rule(Kind.REFER, 90),
    reasons.OTHER_CONDITION: Rule(Kind.REFER, 90),
    reasons.TREATED_BEFORE: Rule(Kind.REFER, 180),
    reasons.POOR_SIGHT: Rule(Kind.REFER, 90),
    reasons.SYMPTOMS: Rule(Kind.REFER, 90),
    reasons.STILL_UNCLEAR: Rule(Kind.REFER, 90),
    reasons.PREGNANT_AND_REFERRED: Rule(Kind.REFER, 28),
    reasons.UNGRADABLE: Rule(Kind.RETAKE, 30),
    reasons.UNREADABLE_SCAN: Rule(Kind.RETAKE, 30),
    reasons.INCOMPLETE: Rule(Kind.RETAKE, 30),
    # Where her dates are unknown.
    reasons.PREGNANCY: Rule(Kind.RECALL, 56),
    reasons.AWAITING_GRADE: Rule(Kind.AWAITING_GRADE, 21),
    reasons.NEVER_SCREENED: Rule(Kind.INVITE, 90),
    reasons.SCREENED_BEFORE: Rule(Kind.RECALL, 365),
    reasons.DISCHARGED: Rule(Kind.RECALL, 365),
    # Where the hospital names no date for its review.
    reasons.UNDER_HOSPITAL: Rule(Kind.HOSPITAL_CARE, 180),
}
# A campaign may change only the interval of these.
FIXED_KINDS = (
    reasons.PREGNANT_AND_REFERRED,
    reasons.PREGNANCY,
    reasons.AWAITING_GRADE,
    reasons.NEVER_SCREENED,
    reasons.SCREENED_BEFORE,
    reasons.DISCHARGED,
    reasons.UNDER_HOSPITAL,
)
PRESETS = {preset.name: (scheme, preset) for scheme in SCHEMES.values() for preset in scheme.presets}
DEFAULT_PRESET = "ico-2017-low"


@dataclass(frozen=True)
class Decision:
    """A step, with the rule that called for it and the version of the protocol that had that rule."""

    kind: Kind
    due_on: date
    reason: Reason
    version: int

    @property
    def rank(self) -> tuple[int, date, int]:
        """The lower, the more pressing."""
        return self.kind.rank, self.due_on, _PRECEDENCE[self.reason]

    @property
    def is_for_disease(self) -> bool:
        return self.kind.is_referral and self.reason.is_referable_disease


_PRECEDENCE = {reason: place for place, reason in enumerate(REASONS.values())}


@dataclass(frozen=True)
class Protocol:
    """One version of a campaign's clinical rules."""

    version: int
    scheme: Scheme
    rules: Mapping[Reason, Rule]

    @classmethod
    def from_preset(cls, name: str, version: int = 1) -> Self:
        scheme, preset = PRESETS[name]
        return cls(version, scheme, GENERAL_RULES | dict(preset.rules))

    @classmethod
    def from_stored(cls, version: int, scheme: str, rules: Mapping[str, Mapping[str, Any]]) -> Self:
        """Reads what `stored_rules` wrote. A reason that is newer than this version takes its default rule."""
        own = {REASONS[name]: Rule(Kind(rule["kind"]), rule["days"], rule["months"]) for name, rule in rules.items()}
        return cls(version, SCHEMES[scheme], GENERAL_RULES | own)

    def stored_rules(self) -> dict[str, dict[str, Any]]:
        return {reason.name: asdict(rule) for reason, rule in self.rules.items()}

    def as_data(self) -> dict[str, Any]:
        """Gives all that a phone needs in order to apply this protocol offline."""
        rules = {
            reason.name: {**asdict(rule), "concern": reason.concern, "precedence": _PRECEDENCE[reason]}
            for reason, rule in self.rules.items()
        }
        retinopathy = [self.scheme.retinopathy_level(stage).reason for stage in Stage]
        macula = {oedema.value: self.scheme.macula_level(oedema).reason for oedema in Oedema}
        return {
            "version": self.version,
            "rules": rules,
            "retinopathy": [reason.name for reason in retinopathy if reason],
            "macula": {oedema: reason.name for oedema, reason in macula.items() if reason},
        }

    def apply(self, reason: Reason, day: date) -> Decision:
        """Gives the step that a reason calls for, counting from the day on which it arose."""
        rule = self.rules[reason]
        return Decision(rule.kind, rule.due_after(day), reason, self.version)

    def unsafe_reasons(self) -> Iterator[Reason]:
        """Yields each reason whose rule no campaign may have, such as a mere recall for referable disease."""
        for reason, rule in self.rules.items():
            is_timed = rule.months or 1 <= rule.days <= _longest_interval(reason, rule.kind)
            if rule.kind not in kinds_allowed(reason) or not is_timed:
                yield reason


def _longest_interval(reason: Reason, kind: Kind) -> int:
    if kind == Kind.URGENT:
        return LONGEST_URGENT_DAYS
    return LONGEST_SIGHT_THREATENING_DAYS if reason.concern == Concern.SIGHT_THREATENING else LONGEST_INTERVAL_DAYS


def kinds_allowed(reason: Reason) -> tuple[Kind, ...]:
    """Lists the steps that a campaign may choose from for a reason."""
    if reason in FIXED_KINDS:
        return (GENERAL_RULES[reason].kind,)
    if reason.concern >= Concern.NEEDS_A_DOCTOR:
        return REFERRALS
    if reason.concern == Concern.UNKNOWN:
        return (*REFERRALS, Kind.RETAKE)
    return tuple(kind for kind in GRADED_KINDS if kind != Kind.RETAKE)
