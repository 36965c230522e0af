"""Changing a campaign's protocol, and reading what each change was."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign, ProtocolVersion
from okulo.campaigns.protocols import present_protocol, protocol_of
from okulo.clinical.protocols import (
    LONGEST_INTERVAL_DAYS,
    LONGEST_SIGHT_THREATENING_DAYS,
    LONGEST_URGENT_DAYS,
    Protocol,
)
from okulo.clinical.reasons import Reason
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Rule
from okulo.common.errors import Refusal, RefusedError


@dataclass(frozen=True)
class Difference:
    """A reason whose rule differs between two protocols. A rule is None where that protocol lacks the reason."""

    reason: Reason
    before: Rule | None
    after: Rule | None


@dataclass(frozen=True)
class Edition:
    """One version in a campaign's history, with how it differs from the one before."""

    stored: ProtocolVersion
    protocol: Protocol
    differences: list[Difference]


class UnsafeProtocolError(RefusedError):
    """Refuses rules that no campaign may have, and names their reasons."""

    def __init__(self, reasons: list[Reason]) -> None:
        self.reasons = reasons
        message = _(
            "Nothing was saved. Each rule needs a step that is safe for its reason, within 1 to %(most)s days,"
            " or %(grave)s for sight-threatening disease, or %(urgent)s if it is urgent. Check these: %(reasons)s."
        )
        message %= {
            "most": LONGEST_INTERVAL_DAYS,
            "grave": LONGEST_SIGHT_THREATENING_DAYS,
            "urgent": LONGEST_URGENT_DAYS,
            "reasons": "; ".join(reason.label for reason in reasons),
        }
        super().__init__(Refusal.invalid, message)


@transaction.atomic
def save_protocol(
    author: User, campaign: Campaign, preset: str, rules: Mapping[Reason, Rule] | None = None
) -> ProtocolVersion | None:
    """Makes a preset, with any of its rules replaced, the campaign's next version. Gives None if nothing would change.

    Each reading keeps the version that it was made under, so no step that a grade has led to changes.
    """
    require(author, Ability.set_protocol, campaign.id)
    present = present_protocol(Campaign.objects.select_for_update(no_key=True).get(id=campaign.id))
    published = Protocol.from_preset(preset)
    protocol = Protocol(present.version + 1, published.scheme, {**published.rules, **(rules or {})})
    foreign = [reason for reason in protocol.rules if reason not in published.rules]
    if unsafe := [*protocol.unsafe_reasons(), *foreign]:
        raise UnsafeProtocolError(unsafe)
    changes = differences(present, protocol)
    if not changes:
        return None
    stored = campaign.protocol_versions.create(
        number=protocol.version,
        preset=preset,
        scheme=protocol.scheme.name,
        rules=protocol.stored_rules(),
        author=author,
    )
    campaign.protocol_version = stored.number
    campaign.save(update_fields=["protocol_version"])
    new_rules = [f"{each.reason.name} = {each.after.kind} in {each.after.days} days" for each in changes if each.after]
    detail = "; ".join([f"version {stored.number}, from {preset}", *new_rules])
    log.record(Action.PROTOCOL_CHANGED, author, campaign.id, campaign.id, detail)
    return stored


def differences(before: Protocol | None, after: Protocol) -> list[Difference]:
    """Lists the rules that differ between two protocols, gravest reason first."""
    earlier = before.rules if before else {}
    pairs = [Difference(reason, earlier.get(reason), after.rules.get(reason)) for reason in REASONS.values()]
    return [pair for pair in pairs if pair.before != pair.after]


def history_of(campaign: Campaign) -> list[Edition]:
    """Lists every version that a campaign has had, the present one first."""
    editions: list[Edition] = []
    previous = None
    for stored in campaign.protocol_versions.select_related("author").order_by("number"):
        protocol = protocol_of(campaign.id, stored.number)
        editions.append(Edition(stored, protocol, differences(previous, protocol)))
        previous = protocol
    return editions[::-1]
