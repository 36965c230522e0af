"""The grading schemes. To add one, write a module like `english`, and list it here."""

from okulo.clinical.reasons import GENERAL_REASONS
from okulo.clinical.schemes.english import ENGLISH
from okulo.clinical.schemes.icdr import ICDR

SCHEMES = {scheme.name: scheme for scheme in (ICDR, ENGLISH)}

_OF_SCHEMES = [reason for scheme in SCHEMES.values() for reason in scheme.reasons]
# Every reason by its name, gravest first. That is their precedence, where two call for the same step.
REASONS = {reason.name: reason for reason in sorted([*_OF_SCHEMES, *GENERAL_REASONS], key=lambda each: -each.concern)}


def reason_choices() -> list[tuple[str, str]]:
    """Gives the pairs that a Django field takes."""
    return [(name, reason.label) for name, reason in REASONS.items()]
