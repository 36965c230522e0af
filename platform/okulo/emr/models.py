"""Each visit's report as other systems know it, the systems that results are sent to, and what each has been sent."""

import uuid
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.models import Campaign, Site
from okulo.people.models import Person
from okulo.vault.sealed_columns import HasSealedColumns


class ReportStatus(models.TextChoices):
    """Where a report stands. All but the last are FHIR's words."""

    # The visit awaits a reader, for the first time or again.
    REGISTERED = "registered"
    FINAL = "final"
    AMENDED = "amended"
    # The visit was deleted.
    ENTERED_IN_ERROR = "entered-in-error"
    ERASED = "erased"


ISSUED = (ReportStatus.FINAL, ReportStatus.AMENDED)


class Report(models.Model):
    """When a visit's result last changed, and how often it has been issued. Only `emr.reports` writes one."""

    # The visit's id. It is no foreign key, because the report of a deleted visit must still be withdrawn.
    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="+")
    person = models.ForeignKey(Person, models.PROTECT, related_name="reports")
    status = models.CharField(max_length=16, choices=ReportStatus, default=ReportStatus.REGISTERED)
    version = models.PositiveSmallIntegerField(default=0)
    # Of all that the report says. It is empty from an upgrade until the person's record next changes.
    digest = models.CharField(max_length=16, default="")
    # Every eye that a version has graded, so that a grade which is gone can be marked as an error.
    eyes = models.JSONField(default=list)
    captured_at = models.DateTimeField()
    updated_at = models.DateTimeField()

    class Meta:
        indexes = (
            models.Index(fields=("campaign", "updated_at", "id"), name="reports_by_change"),
            models.Index(fields=("campaign", "status", "updated_at", "id"), name="reports_by_status"),
            models.Index(fields=("campaign", "captured_at", "id"), name="reports_by_date"),
        )

    def __str__(self) -> str:
        return f"{self.id} version {self.version}"

    @property
    def is_issued(self) -> bool:
        return self.status in ISSUED


class RecordNumbering(models.Model):
    """The FHIR system that a campaign's record numbers belong to. Whoever registers a patient by FHIR locks it."""

    campaign = models.OneToOneField(Campaign, models.PROTECT, primary_key=True, related_name="+")
    system = models.CharField(max_length=200, default="")

    def __str__(self) -> str:
        return self.system

    @classmethod
    def system_of(cls, campaign_id: uuid.UUID) -> str:
        return cls.objects.filter(campaign=campaign_id).values_list("system", flat=True).first() or ""


class Transport(models.TextChoices):
    """How a receiver takes results."""

    WEBHOOK = "webhook", _("Webhook")
    HL7 = "hl7", "HL7 v2"
    PACS = "pacs", "PACS"


@dataclass(frozen=True)
class Endpoint:
    """Where a receiver is, and what it needs to be told. Each transport uses some of these."""

    url: str = ""
    secret: str = ""
    host: str = ""
    port: int = 0
    uses_tls: bool = False
    # HL7's receiving application, or the PACS's AE title.
    application: str = ""
    facility: str = ""
    # Who issues the record numbers, as the receiver knows them.
    authority: str = ""
    with_pdf: bool = True

    def __str__(self) -> str:
        return self.url or f"{self.host}:{self.port}"


class Receiver(HasSealedColumns):
    """A system that is sent each final result, and told when one is amended or withdrawn."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="receivers")
    name = models.CharField(max_length=120)
    transport = models.CharField(max_length=7, choices=Transport)
    # If set, it gets only the results of this clinic's people, and of visits made there.
    site = models.ForeignKey(Site, models.PROTECT, null=True, related_name="+")
    # Sealed, since it holds the signing secret, and a web address may hold a token.
    sealed_endpoint = models.BinaryField(null=True)
    is_paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    last_sent_at = models.DateTimeField(null=True)
    # When it last gave no answer. It is then left alone for a while.
    silent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("name", "created_at")

    def __str__(self) -> str:
        return self.name

    @cached_property
    def endpoint(self) -> Endpoint:
        return Endpoint(**self.unseal_json("endpoint"))

    def covers(self, visit_site: uuid.UUID | None, home_clinic: uuid.UUID | None) -> bool:
        return self.site_id in {None, visit_site, home_clinic}


class TransmissionQuerySet(models.QuerySet["Transmission"]):
    def waiting(self) -> Self:
        return self.filter(due_at__isnull=False)

    def failing(self) -> Self:
        """Keeps those that have been tried, and that the receiver has yet to take."""
        return self.filter(failed_at__isnull=False)

    def stuck(self) -> Self:
        """Keeps those that are failing, or that have waited an hour, as behind others for a receiver that is down."""
        return self.waiting().filter(Q(failed_at__isnull=False) | Q(due_at__lt=timezone.now() - timedelta(hours=1)))


class Transmission(HasSealedColumns):
    """What one receiver has been told of one report, and when to bring it up to date."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    receiver = models.ForeignKey(Receiver, models.CASCADE, related_name="transmissions")
    report = models.ForeignKey(Report, models.CASCADE, db_index=False, related_name="transmissions")
    # A `messages.Heading`. It names the patient as they were then, so that it can be withdrawn from their chart.
    sealed_told = models.BinaryField(null=True)
    told_of = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    # False while that message may or may not have arrived.
    was_taken = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    failed_at = models.DateTimeField(null=True)
    # Sealed, since a receiver's refusal may quote the patient's name.
    sealed_error = models.BinaryField(null=True)

    objects = TransmissionQuerySet.as_manager()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("report", "receiver"), name="one_transmission_a_receiver"),)
        indexes = (
            models.Index(fields=("receiver", "due_at"), condition=Q(due_at__isnull=False), name="transmissions_due"),
            models.Index(fields=("failed_at",), condition=Q(failed_at__isnull=False), name="transmissions_failing"),
        )

    def __str__(self) -> str:
        return f"{self.report_id} to {self.receiver_id}"

    @property
    def error(self) -> str:
        return self.unseal("error").decode()
