"""Where each visit stands, as the nurse is to see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from okulo.clinical import reasons
from okulo.clinical.context import Context
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.rules import Circumstances, reasons_in_context
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind
from okulo.station.answers import Facility, History, Listed
from okulo.station.campaign import Campaign
from okulo.station.outbox import Photo
from okulo.station.provisional import provisional_result
from okulo.station.visits import Visit
from okulo_vision.visit import VisitVerdict

NO_VIEW = "no_view"


@dataclass(frozen=True)
class Standing:
    """A visit with its photographs, and what they and the person's record call for."""

    visit: Visit
    photos: Sequence[Photo]
    verdict: VisitVerdict | None
    # What today calls for. None until there is something to go on.
    provisional: Decision | None
    # A referral or a hospital's care that was on record already, which no photograph ends.
    on_record: Decision | None
    is_listed: bool
    facility: Facility | None

    @property
    def is_being_checked(self) -> bool:
        return any(each.awaits_check for each in self.photos)

    @property
    def decision(self) -> Decision | None:
        """Gives the step to tell the person of."""
        if self.provisional is None or self.on_record is None:
            return self.provisional
        return min(self.on_record, self.provisional, key=lambda each: each.rank)

    @property
    def last_news(self) -> datetime:
        return max([self.visit.began_at, *(each.arrived_at for each in self.photos)])


def standing_of(visit: Visit, photos: Sequence[Photo], campaign: Campaign, protocol: Protocol) -> Standing:
    listed = campaign.listed(visit.person)
    circumstances = _circumstances(visit, listed.history if listed else History())
    checks = [(each.eye, each.check) for each in photos if each.check]
    result = provisional_result(checks, circumstances, protocol)
    has_grounds = checks or visit.excused or reasons.SUDDEN_LOSS in reasons_in_context(circumstances)
    # A picture that is still to be checked may show disease, so only a referral can be told before it is.
    is_known = result.decision.kind.is_referral or not any(each.awaits_check for each in photos)
    on_record = _on_record(listed, visit.day, protocol)
    facility = listed.step.facility if listed and on_record else None
    return Standing(
        visit=visit,
        photos=sorted(photos, key=lambda each: each.arrived_at, reverse=True),
        verdict=result.verdict,
        provisional=result.decision if has_grounds and is_known else None,
        on_record=on_record,
        is_listed=listed is not None,
        facility=facility or campaign.facility_for(campaign.site_on(visit.day, visit.person)),
    )


def _circumstances(visit: Visit, history: History) -> Circumstances:
    return Circumstances(
        taken_on=visit.day,
        context=Context.from_stored(visit.context, visit.absent_eyes),
        absent_eyes=visit.absent_eyes,
        unseen_eyes=[side for side, why in visit.skipped_eyes.items() if why == NO_VIEW],
        is_retake=history.is_retake,
        treated_before=history.treated_before,
        explained_sight=history.explained_sight,
    )


def _on_record(listed: Listed | None, day: date, protocol: Protocol) -> Decision | None:
    if listed is None or not (listed.step.kind.is_referral or listed.step.kind == Kind.HOSPITAL_CARE):
        return None
    reason = REASONS.get(listed.step.reason, reasons.DOCTORS_CHOICE)
    return Decision(listed.step.kind, listed.step.due_on or day, reason, protocol.version)
