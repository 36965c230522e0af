"""Campaigns, their protocols and places, and who and what may work in them."""

import uuid
from datetime import time
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.countries import country_choices
from okulo.clinical.protocols import PRESETS
from okulo.common.wording import LANGUAGES
from okulo.vault.sealed_columns import HasSealedColumns
from okulo_vision.manifest import DEFAULT_MODEL


class ReadingPolicy(models.TextChoices):
    """How many people read a case."""

    SINGLE = "single", _("One reader")
    DOUBLE = "double", _("Two readers for abnormal cases and a tenth of normal ones, with arbitration")
    TRIPLE = "triple", _("Three readers, and a fourth where they disagree")


class Role(models.TextChoices):
    """What a person does in a campaign. `access.ROLES` says what each role allows."""

    FIELD_WORKER = "field_worker", _("Field worker")
    GRADER = "grader", _("Grader")
    OPHTHALMOLOGIST = "ophthalmologist", _("Ophthalmologist")
    COORDINATOR = "coordinator", _("Coordinator")
    HOSPITAL_STAFF = "hospital_staff", _("Hospital staff")
    ADMINISTRATOR = "administrator", _("Administrator")


class Scope(models.TextChoices):
    """What a staff token may be used for."""

    READ_PEOPLE = "read_people", _("Find people and their next steps")
    REGISTER = "register", _("Add, correct and merge people")
    PLAN = "plan", _("Plan screening days, book people and record calls")
    REFERRALS = "referrals", _("Follow up referrals, and record what hospitals report")
    GRADE = "grade", _("Grade visits")
    REPORTS = "reports", _("Read the programme's reports")
    ADMINISTER = "administer", _("Change settings and staff, export data and erase people")
    AUDIT = "audit", _("Read the audit log")
    READ_FHIR = "read_fhir", _("Read records as FHIR")
    WRITE_FHIR = "write_fhir", _("Register patients and order screenings by FHIR")


class Campaign(models.Model):
    """One screening programme, with its own people, staff and rules."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(_("Name"), max_length=120)
    starts_on = models.DateField(_("Starts"), null=True, blank=True)
    ends_on = models.DateField(_("Ends"), null=True, blank=True)
    target = models.PositiveIntegerField(
        _("People to screen"), null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(10**9)]
    )
    # One of Okulo's own languages, or of those that the campaign has added.
    language = models.CharField(_("Usual language of letters"), max_length=12, default="en")
    # An ISO 3166 code, by which phone numbers without a country code are read.
    country = models.CharField(_("Country"), max_length=2, choices=country_choices, blank=True, default="")
    contact = models.CharField(_("Contact line for letters and notices"), max_length=120, blank=True)
    protocol_version = models.PositiveIntegerField(default=1)
    reading_policy = models.CharField(
        _("Readers for each case"), max_length=10, choices=ReadingPolicy, default=ReadingPolicy.SINGLE
    )
    assisted = models.BooleanField(_("Show readers the model's opinion before they grade"), default=False)
    # Owns every next step that has not been given to someone else.
    coordinator = models.ForeignKey(User, models.PROTECT, verbose_name=_("Owner of next steps"))
    retention_years = models.PositiveSmallIntegerField(
        _("Years to keep identity and images after a person's last visit"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
    )
    # A shipped bundle's name or an installed one's id.
    grading_model = models.CharField(max_length=120, default=DEFAULT_MODEL)
    refer_threshold = models.FloatField(null=True)
    # The id of the models that may clear routine cases. Any other models may not.
    cleared_by = models.CharField(max_length=200, default="")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class ProtocolVersion(models.Model):
    """One version of a campaign's clinical rules, as `clinical.protocols.Protocol` stores them."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="protocol_versions")
    number = models.PositiveIntegerField()
    # The published protocol that it was copied from.
    preset = models.CharField(max_length=40)
    scheme = models.CharField(max_length=20)
    rules = models.JSONField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "number"), name="one_protocol_a_version"),)

    def __str__(self) -> str:
        return str(self.number)

    @property
    def preset_label(self) -> str:
        _scheme, preset = PRESETS[self.preset]
        return preset.label


class Wording(models.Model):
    """A campaign's own sentences for its letters and texts, in one of Okulo's languages or in one that it has added."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="wordings")
    language = models.CharField(_("Language code"), max_length=12)
    name = models.CharField(_("Name"), max_length=40)
    based_on = models.CharField(_("Language of sentences left empty"), max_length=2, choices=LANGUAGES, default="en")
    # By the English sentence that each one stands for.
    sentences = models.JSONField(default=dict)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("campaign", "language"), name="one_wording_a_language"),)

    def __str__(self) -> str:
        return self.name


class Provider(models.TextChoices):
    """Who carries a campaign's texts."""

    SERVER = "server", _("The server's own gateway, if it has one")
    TWILIO = "twilio", "Twilio"
    AFRICAS_TALKING = "africas_talking", "Africa's Talking"
    WEBHOOK = "webhook", _("Webhook")


class Gateway(HasSealedColumns):
    """How a campaign's texts are sent, and between which hours."""

    campaign = models.OneToOneField(Campaign, models.PROTECT, primary_key=True, related_name="gateway")
    provider = models.CharField(_("Gateway"), max_length=16, choices=Provider, default=Provider.SERVER)
    # The fields of a `care.providers.Account`.
    sealed_account = models.BinaryField(null=True)
    day_starts = models.TimeField(_("Send texts from"), default=time(8))
    day_ends = models.TimeField(_("Send texts until"), default=time(20))

    def __str__(self) -> str:
        return self.provider


class ReferenceData(models.Model):
    """A facility, site or camera. It is retired and never deleted, since an offline phone may still name it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT)
    name = models.CharField(_("Name"), max_length=120)
    in_use = models.BooleanField(_("In use"), default=True)

    class Meta:
        abstract = True
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class Facility(ReferenceData):
    """A hospital or clinic where referred people are seen."""

    address = models.CharField(_("Address"), max_length=200, blank=True)
    phone = models.CharField(_("Phone"), max_length=40, blank=True)
    email = models.EmailField(_("Email for notices"), blank=True)


class Site(ReferenceData):
    """A place where people are photographed."""

    facility = models.ForeignKey(Facility, models.PROTECT, null=True, blank=True, verbose_name=_("Refers to"))

    @property
    def refers_to(self) -> Facility | None:
        """The site's facility, unless that has been retired."""
        return self.facility if self.facility and self.facility.in_use else None


class Camera(ReferenceData):
    """A camera that field workers can say they used."""

    lens_adapter = models.BooleanField(_("A 20 D lens adapter, which gives a small, upside-down image"), default=False)
    # How it names its files, as `common.file_patterns` reads it. Without one, their layout is guessed.
    file_pattern = models.CharField(max_length=200, default="", db_default="", editable=False)


class Membership(models.Model):
    """One role that a user holds in a campaign. A user may hold several."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    # For hospital staff, the one facility whose referrals they see.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="staff")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("user", "campaign", "role"), name="one_membership_a_role"),)

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class BearerQuerySet(models.QuerySet["Bearer"]):
    def live(self) -> Self:
        return self.filter(revoked_at=None)

    def revoke(self) -> int:
        """Ends these tokens for good, and says how many were still live."""
        return self.live().update(revoked_at=timezone.now())


class Bearer(models.Model):
    """Something that calls the API with a token. Only the token's hash is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=80)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_seen_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = BearerQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Device(Bearer):
    """A phone or script that uploads for a field worker."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="devices")
    user = models.ForeignKey(User, models.PROTECT, related_name="devices")
    # Another field worker who tried to send more of this device's visits, as happens when a phone changes hands.
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")


class StaffToken(Bearer):
    """Lets a program act as a member of staff in one campaign, for some of what that member may do."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="staff_tokens")
    user = models.ForeignKey(User, models.PROTECT, related_name="staff_tokens")
    scopes = models.JSONField()
    issued_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    @property
    def scope_labels(self) -> list[str]:
        return [str(Scope(scope).label) for scope in self.scopes]


class EnrolmentCode(models.Model):
    """A code that signs one phone in, once."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="enrolment_codes")
    code_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.membership)


class Invitation(models.Model):
    """Offers a role to an account from outside the campaign. Its id is known only to whoever was given the link."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="invitations")
    user = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=20, choices=Role)
    facility = models.ForeignKey(Facility, models.CASCADE, null=True, related_name="+")
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"
