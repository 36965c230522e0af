"""When a case has been read enough, and if it hasn't, who must read it next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from okulo.clinical.findings import EyeFinding, Findings
from okulo.clinical.grade_checks import least_stage
from okulo.clinical.labelled import Labelled
from okulo.clinical.model_results import ModelResult
from okulo.clinical.protocols import Protocol
from okulo.clinical.reasons import Concern
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable


class AwaitedRead(Labelled):
    """What a case is waiting for."""

    FIRST = "first", translatable("First read")
    FURTHER = "further", translatable("Further read")
    DOCTOR = "doctor", translatable("Ophthalmologist's read")
    ADJUDICATION = "adjudication", translatable("Adjudication")

    @property
    def needs_a_doctor(self) -> bool:
        return self in {AwaitedRead.DOCTOR, AwaitedRead.ADJUDICATION}


@dataclass(frozen=True)
class Opinion:
    """One reader's grades of a case."""

    eyes: Findings
    by_doctor: bool


@dataclass(frozen=True)
class Evidence:
    """All that decides whether a case has been read enough."""

    protocol: Protocol
    # One for each reader, oldest first.
    standing: Sequence[Opinion]
    # As many as the reading policy asks for, or fewer if the campaign has nobody else to ask.
    reads_wanted: int = 1
    # Whether it is among the tenth of cases that are checked.
    sampled: bool = False
    # The model's result for each eye's photographs and for each scan, with its side.
    model: Sequence[tuple[str, ModelResult]] = ()
    # Reads from before the visit last changed, which never came to a final grade.
    unsettled: Sequence[Opinion] = ()


def awaited_read(evidence: Evidence) -> AwaitedRead | None:
    """Says what a case that has had a read still waits for. Returns None if it can have its final grade."""
    protocol = evidence.protocol
    standing = evidence.standing
    doctors = [each for each in standing if each.by_doctor]
    if not doctors and _is_beyond_graders(evidence):
        return AwaitedRead.DOCTOR
    if len(doctors) == 1:
        own = doctors[0].eyes
        if any(is_less_urgent(own, other.eyes, protocol) for other in [*standing, *evidence.unsettled]):
            return AwaitedRead.ADJUDICATION
        if model_objects(own, evidence.model, protocol):
            return AwaitedRead.DOCTOR
    if len(standing) < evidence.reads_wanted:
        return AwaitedRead.FURTHER
    # A case that graders passed on is decided by the doctor who took it.
    deciding = doctors if standing[-1].by_doctor else standing
    return None if agree([each.eyes for each in deciding], protocol) else AwaitedRead.ADJUDICATION


def _is_beyond_graders(evidence: Evidence) -> bool:
    protocol = evidence.protocol
    is_referable = any(step_for(each.eyes, protocol).is_referral for each in [*evidence.standing, *evidence.unsettled])
    # However unsure the model is, only a doctor overrules its referral.
    is_disputed = any(result.would_refer for _side, result in evidence.model)
    return is_referable or is_disputed or evidence.sampled


def model_objects(eyes: Findings, model: Sequence[tuple[str, ModelResult]], protocol: Protocol) -> bool:
    """Says whether grades give a less urgent step than a confident model, or clear an eye that it finds in danger."""
    for side, result in model:
        if not result.is_confident_of_disease:
            continue
        seen = {side: _in_scheme(result.as_finding(), protocol)}
        if is_less_urgent(eyes, seen, protocol):
            return True
        if result.is_sight_threatening and side in eyes and not protocol.scheme.is_referable(eyes[side]):
            return True
    return False


def _in_scheme(finding: EyeFinding, protocol: Protocol) -> EyeFinding:
    if finding.stage is None:
        return finding
    return replace(finding, stage=least_stage(finding.stage, protocol.scheme))


def step_for(eyes: Findings, protocol: Protocol) -> Kind:
    """Gives the kind of step that what was seen calls for, whatever else is known of the person."""
    kinds = [protocol.rules[reason].kind for eye in eyes.values() for reason in protocol.scheme.reasons_in(eye)]
    return min(kinds, key=lambda kind: kind.rank, default=Kind.RETAKE)


def is_less_urgent(eyes: Findings, other: Findings, protocol: Protocol) -> bool:
    """Says whether the other grades call for a referral that these would cancel, or make less urgent."""
    referral = step_for(other, protocol)
    return referral.is_referral and step_for(eyes, protocol).rank > referral.rank


def agree(reads: Iterable[Findings], protocol: Protocol) -> bool:
    """Says whether reads agree, in each eye, on everything that bears on the next step."""
    views = [{side: (eye.gradable, protocol.scheme.reasons_in(eye)) for side, eye in each.items()} for each in reads]
    return all(view == views[0] for view in views)


def is_normal(eyes: Findings, protocol: Protocol) -> bool:
    """Says whether a read could judge every eye, and found nothing at all."""
    reasons = [reason for eye in eyes.values() for reason in protocol.scheme.reasons_in(eye)]
    return not any(eye.is_unclear for eye in eyes.values()) and all(each.concern == Concern.NONE for each in reasons)
