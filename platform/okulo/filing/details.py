"""Gives a person and their visit the details that a camera's file brings. Call each with the person locked."""

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Site
from okulo.filing.incoming import IncomingFile
from okulo.filing.owners import Owner
from okulo.people.details import problems_in
from okulo.people.identity import Identity, readable_identity, set_identity
from okulo.people.likeness import has_a_name
from okulo.people.models import Person
from okulo.people.signals import announce_change
from okulo.screening.models import Visit
from okulo.screening.signals import Change, announce_visit_change


def new_identity(file: IncomingFile, owner: Owner) -> Identity:
    """Gives the details of someone new. With no name, their record number stands in its place."""
    return {} if owner.person or owner.doubt else {"name": file.reference} | file.identity


def usable(person: Person, identity: Identity) -> dict[str, object]:
    """Leaves out the details that the register would refuse, other than the name."""
    problems = problems_in(identity, person.campaign).keys() - {"name"}
    return {name: value for name, value in identity.items() if name not in problems}


def fill_in_name(person: Person, file: IncomingFile) -> None:
    """Names someone who was registered under a bare number, so that later files are checked against that name."""
    known = readable_identity(person) if has_a_name(file.identity) else {}
    if known and not has_a_name(known):
        set_identity(person, usable(person, file.identity) | known | {"name": file.identity["name"]})
        person.save()
        log.record(Action.IDENTITY_CHANGED, file.sender.user, person.campaign_id, person.id)


def fill_in_visit(visit: Visit, file: IncomingFile) -> bool:
    """Gives a locked visit the site that it lacked, and any acuity or other context. Returns whether it changed."""
    before = (visit.site_id, visit.context)
    if file.claim.site and not visit.site_id:
        visit.site = Site.objects.filter(id=file.claim.site, campaign=visit.campaign_id).first()
    visit.context = {**visit.context, **file.claim.context}
    if (visit.site_id, visit.context) == before:
        return False
    visit.save(update_fields=["site", "context"])
    announce_visit_change(visit, Change.DETAILS)
    announce_change([visit.person_id])
    log.record(Action.VISIT_FILLED_IN, file.sender.user, visit.campaign_id, visit.id)
    return True
