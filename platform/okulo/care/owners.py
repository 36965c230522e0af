"""Who owns people's next steps: the campaign's usual owner, unless a person has been given to someone else."""

from uuid import UUID

from django.db.models import Exists, OuterRef

from okulo.campaigns.models import Campaign
from okulo.care.models import Fact, NextStep


def hand_steps_to_usual_owner(campaign_id: UUID) -> int:
    """Gives the campaign's present owner every step that was not assigned by name, and says how many moved.

    It has the effect that `planning.refresh` would, in one statement. Call it once the change of owner is committed:
    a transaction that held both these rows and the audit log's lock could deadlock with a reader who is saving.
    """
    owner = Campaign.objects.get(id=campaign_id).coordinator_id
    assigned = Fact.objects.filter(person=OuterRef("person"), owner__isnull=False, retracted_at=None)
    steps = NextStep.objects.filter(~Exists(assigned), campaign=campaign_id, owner__isnull=False)
    return steps.exclude(owner=owner).update(owner=owner)
