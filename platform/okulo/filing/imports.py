"""Takes back an import of camera files."""

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require
from okulo.campaigns.models import Campaign
from okulo.filing import visits
from okulo.filing.models import Import, ReceivedFile
from okulo.people.models import Person
from okulo.pictures.stray_pictures import discard_picture
from okulo.screening.locks import lock_capture
from okulo.screening.models import Capture, Visit

MOST_LISTED = 20
# So that no request takes more than a few seconds. The caller asks again until all is undone.
UNDONE_AT_ONCE = 50


def recent_imports(campaign: Campaign) -> QuerySet[Import]:
    """Lists the latest imports, each with the number of its `pictures` and `people` that are still here."""
    latest = list(campaign.imports.order_by("-created_at").values_list("id", flat=True)[:MOST_LISTED])
    counted = Import.objects.filter(id__in=latest).annotate(
        pictures=Count("files__capture"), people=Count("files__capture__visit__person", distinct=True)
    )
    return counted.select_related("sender", "device").order_by("-created_at")


def visits_of(batch: Import) -> QuerySet[Visit]:
    """Gives the visits that hold an import's pictures."""
    return Visit.objects.filter(id__in=batch.files.values("capture__visit"), erased=False)


def referred_visits(batch: Import) -> list[Visit]:
    """Lists those in which a reader found referable disease."""
    return list(filter(visits.was_referred, visits_of(batch).filter(readings__isnull=False).distinct()))


def undo_import(user: User, batch: Import, most: int) -> bool:
    """Deletes an import's pictures from up to `most` visits, each in a transaction. Returns whether it has finished.

    The same files can then be imported again. A visit that a reader has referred stays, unless the user is an
    ophthalmologist, since nobody else may end a referral.
    """
    require(user, Ability.administer, batch.campaign_id)
    kept = [] if may(user, Ability.adjudicate, batch.campaign_id) else [each.id for each in referred_visits(batch)]
    to_undo = visits_of(batch).exclude(id__in=kept)
    for visit in list(to_undo[:most]):
        _undo_in_visit(user, batch, visit)
    if to_undo.exists():
        return False
    with transaction.atomic():
        if Import.objects.filter(id=batch.id, undone_at=None).update(undone_at=timezone.now()):
            log.record(Action.IMPORT_UNDONE, user, batch.campaign_id, batch.id, f"{len(kept)} referred visits kept")
    return True


@transaction.atomic
def _undo_in_visit(user: User, batch: Import, listed: Visit) -> None:
    captures = Capture.objects.filter(visit=listed, received_files__batch=batch)
    first = captures.select_related("visit").first()
    visit = first and lock_capture(first)
    if not visit or visit != listed or visit.erased:
        return
    if visits.was_referred(visit) and not may(user, Ability.adjudicate, visit.campaign_id):
        return
    files = ReceivedFile.objects.filter(capture__in=captures)
    registered = set(files.exclude(registered=None).values_list("registered", flat=True))
    pictures = [page for each in captures for page in (*each.further_pages.all(), each)]
    files.delete()
    for picture in pictures:
        detail = f"capture {picture.id} of import {batch.id}"
        discard_picture(picture)
        log.record(Action.PICTURE_DELETED, user, visit.campaign_id, visit.id, detail)
    visits.note_pictures_gone(user, visit)
    if person := Person.objects.filter(id__in=registered, id=visit.person_id, invited=False).first():
        _forget_person(user, batch, person)


def _forget_person(user: User, batch: Import, person: Person) -> None:
    """Deletes someone whom an import registered, unless anything else has been recorded of them."""
    if another := batch.files.filter(capture__visit__person=person).first():
        # They go with the last of their files.
        batch.files.filter(id=another.id).update(registered=person)
        return
    if visits.delete_if_unused(person):
        log.record(Action.PERSON_UNREGISTERED, user, batch.campaign_id, person.id, f"import {batch.id}")
