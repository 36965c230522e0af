"""Setting the scene for tests of grading."""

from okulo.analysis.models import Result
from okulo.campaigns import members
from okulo.campaigns.models import Membership, ProtocolVersion
from okulo.clinical.protocols import Protocol
from okulo.grading.models import Case
from tests.server.world import healthy, run_jobs


def waits_for(visit):
    """The read that a visit's case awaits, or None once it has its final grade."""
    case = Case.objects.get(visit=visit)
    return case.awaited_read if case.unread else None


def model_finds(visit, eye, stage, p_referable=0.99):
    """Replaces the model's result for an eye with one of referable disease."""
    for result in Result.objects.filter(capture__visit=visit, capture__eye=eye):
        triage = "urgent" if stage == 4 else "refer"
        result.summary |= {"grade": stage, "p_referable": p_referable, "referable": True, "triage": triage}
        result.save()
    return visit


def add_photograph(world, visit, eye="left"):
    world.put_capture(visit.id, eye, healthy())
    run_jobs()
    visit.refresh_from_db()


def leave(world, user):
    members.remove_member(world.administrator, Membership.objects.get(campaign=world.campaign, user=user))


def adopt_preset(world, name):
    protocol = Protocol.from_preset(name, world.campaign.protocol_version + 1)
    stored = {"scheme": protocol.scheme.name, "rules": protocol.stored_rules()}
    ProtocolVersion.objects.create(campaign=world.campaign, number=protocol.version, preset=name, **stored)
    world.configure(protocol_version=protocol.version)
