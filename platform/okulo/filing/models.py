"""Imports of camera files, the files that each brought, and the tray of photographs that nobody has been found for."""

import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Campaign, Device
from okulo.clinical.steps import Kind
from okulo.grading.models import Priority
from okulo.people.models import Person
from okulo.screening.models import Capture, Visit
from okulo.vault.sealed_columns import HasSealedColumns


class Import(models.Model):
    """Files that were sent together, and can be taken back together. The sender chooses the id."""

    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="imports")
    sender = models.ForeignKey(User, models.PROTECT, related_name="+")
    # None for the dashboard.
    device = models.ForeignKey(Device, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.id)


class ReceivedFile(models.Model):
    """Notes which capture a camera's file became. Its id follows from its content, so it is known when sent again."""

    id = models.UUIDField(primary_key=True)
    # None once the picture has been deleted, so that the file doesn't bring it back.
    capture = models.ForeignKey(Capture, models.SET_NULL, null=True, related_name="received_files")
    batch = models.ForeignKey(Import, models.PROTECT, null=True, related_name="files")
    # Whoever was put on the register, or in the tray, for this file.
    registered = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    # Tells one of a person's visits from another. It is usually a date.
    occasion = models.CharField(max_length=100)
    is_dicom = models.BooleanField()
    # Such as 4288x2848, and empty if unknown.
    size = models.CharField(max_length=16)
    received_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return str(self.id)


class Doubt(models.TextChoices):
    """Why a file can't be given to anyone on the register."""

    NOBODY = "nobody", _("No record number")
    OTHER_NAME = "other_name", _("The register has another name under this number")
    SEVERAL = "several", _("Several people have this number")
    SIMILAR = "similar", _("The register has a similar number, or this name")
    SENT_BACK = "sent_back", _("Taken out of the wrong person's record")


class TrayEntryQuerySet(models.QuerySet["TrayEntry"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(campaign__in=campaigns_for(user, Ability.follow_up))

    def waiting(self) -> Self:
        """Keeps those whose photographs have been neither matched with someone, nor given an identity."""
        has_visit = models.Exists(Visit.objects.filter(person=models.OuterRef("person"), erased=False))
        return self.filter(has_visit, person__sealed_identity=None)

    def urgent(self) -> Self:
        """Keeps those that a reader found urgent, or that the model did and no reader has finished with."""
        cases = Visit.objects.filter(person=models.OuterRef("person"), case__priority=Priority.URGENT)
        return self.filter(Q(person__next_step__kind=Kind.URGENT) | models.Exists(cases.filter(case__unread=True)))

    def for_lists(self) -> Self:
        """Loads what a list shows of each, and puts the urgent first."""
        related = (f"person__visits__{each}" for each in ("captures", "site", "camera", "worker"))
        flagged = self.annotate(is_urgent=models.Exists(TrayEntry.objects.urgent().filter(id=models.OuterRef("id"))))
        loaded = flagged.select_related("person", "campaign").prefetch_related(*related)
        return loaded.order_by("-is_urgent", "created_at", "id")


class TrayEntry(HasSealedColumns):
    """Photographs that wait to be matched. They stand under a person with no identity, so they are read like any."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="tray_entries")
    person = models.ForeignKey(Person, models.CASCADE, related_name="tray_entries")
    doubt = models.CharField(max_length=12, choices=Doubt)
    # A keyed digest, shared by files that give the same number, name and day. It is empty for those that name nobody.
    key = models.CharField(max_length=64, default="", db_index=True)
    # `identity` is what the files say of the person, and `files` has each file's name by its capture's id.
    sealed_details = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    matched_at = models.DateTimeField(null=True)

    objects = TrayEntryQuerySet.as_manager()

    def __str__(self) -> str:
        return str(self.id)
