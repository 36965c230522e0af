"""Correcting what a field worker recorded at a visit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Camera, Site
from okulo.common.wording import translatable
from okulo.field.corrections import Outcome
from okulo.field.details import change_details
from okulo.grading.models import Clearance
from okulo.people.identity import Identity
from okulo.people.signals import announce_change
from okulo.recall import attendance
from okulo.screening.locks import lock_visit
from okulo.screening.models import Visit
from okulo.screening.signals import Change, announce_visit_change

FOR_A_COORDINATOR = translatable(
    "The register has another name, age, sex or record number for this person, and that was kept. "
    "Check that it is the right person, and ask a coordinator to correct it."
)


@dataclass(frozen=True)
class Edit:
    """What is to change. Anything left out stays."""

    identity: Identity = field(default_factory=dict)
    context: Mapping[str, object] | None = None
    site: UUID | None = None
    camera: UUID | None = None


def edit_visit(worker: User, visit: Visit, edit: Edit) -> Outcome:
    """Corrects a visit that is within the worker's reach, and works out what follows. Call in a transaction."""
    visit = lock_visit(visit)
    if visit.erased:
        return Outcome()
    if changed := _change_columns(visit, edit):
        visit.save(update_fields=changed)
        # The model clears only people of whom nothing else is known, and by one camera's threshold.
        needs_a_reader = changed != ["site"] and visit.case.clearance == Clearance.CLEARED
        announce_visit_change(visit, Change.PICTURES if needs_a_reader else Change.DETAILS)
        announce_change([visit.person_id])
        if "site" in changed:
            attendance.match_again(visit.person)
        log.record(Action.VISIT_CORRECTED, worker, visit.campaign_id, visit.id, ", ".join(changed))
        visit = lock_visit(visit)
    problems, passed_over = change_details(worker, visit, edit.identity) if edit.identity else ({}, [])
    return Outcome(not_applied=FOR_A_COORDINATOR if passed_over else "", set_aside=problems)


def _change_columns(visit: Visit, edit: Edit) -> list[str]:
    given = {
        "context": edit.context,
        "site": edit.site and Site.objects.filter(id=edit.site, campaign=visit.campaign_id).first(),
        "camera": edit.camera and Camera.objects.filter(id=edit.camera, campaign=visit.campaign_id).first(),
    }
    changed = [name for name, value in given.items() if value is not None and value != getattr(visit, name)]
    for name in changed:
        setattr(visit, name, given[name])
    return changed
