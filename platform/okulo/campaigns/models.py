import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.common.wording import LANGUAGES
from okulo_vision.manifest import DEFAULT_MODEL


class ReadingPolicy(models.TextChoices):
    """How many people read a case."""

    SINGLE = "single", _("One reader")
    DOUBLE = "double", _("Two readers for abnormal cases and a tenth of normal ones, with arbitration")
    TRIPLE = "triple", _("Three readers, and a fourth where they disagree")


class Role(models.TextChoices):
    FIELD_WORKER = "field_worker", _("Field worker")
    GRADER = "grader", _("Grader")
    OPHTHALMOLOGIST = "ophthalmologist", _("Ophthalmologist")
    COORDINATOR = "coordinator", _("Coordinator")
    HOSPITAL_STAFF = "hospital_staff", _("Hospital staff")
    ADMINISTRATOR = "administrator", _("Administrator")


class Campaign(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(_("Name"), max_length=120)
    starts_on = models.DateField(_("Starts"), null=True, blank=True)
    ends_on = models.DateField(_("Ends"), null=True, blank=True)
    target = models.PositiveIntegerField(
        _("People to screen"), null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(10**9)]
    )
    language = models.CharField(_("Usual language of letters"), max_length=2, choices=LANGUAGES, default="en")
    contact = models.CharField(_("Contact line for letters and notices"), max_length=120, blank=True)
    protocol_version = models.PositiveIntegerField(default=1)
    reading_policy = models.CharField(
        _("Readers for each case"), max_length=10, choices=ReadingPolicy, default=ReadingPolicy.SINGLE
    )
    assisted = models.BooleanField(_("Show readers the model's opinion before they grade"), default=False)
    coordinator = models.ForeignKey(User, models.PROTECT, verbose_name=_("Owner of new referrals"))
    retention_years = models.PositiveSmallIntegerField(
        _("Years to keep identity and images after a person's last visit"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
    )
    # A shipped bundle's name or an installed one's id, and what a rollback returns to.
    grading_model = models.CharField(max_length=120, default=DEFAULT_MODEL)
    refer_threshold = models.FloatField(null=True)
    previous_model = models.CharField(max_length=120, default="")
    previous_threshold = models.FloatField(null=True)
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


class ReferenceData(models.Model):
    """Retired and never deleted, since a phone that is offline may still name it."""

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
    """Where referred people are seen."""

    address = models.CharField(_("Address"), max_length=200, blank=True)
    phone = models.CharField(_("Phone"), max_length=40, blank=True)
    email = models.EmailField(_("Email for notices"), blank=True)


class Site(ReferenceData):
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, blank=True, verbose_name=_("Refers to"))


class Camera(ReferenceData):
    lens_adapter = models.BooleanField(_("A 20 D lens adapter, which gives a small, upside-down image"), default=False)


class Membership(models.Model):
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    # For hospital staff, the one facility whose referrals they see.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="staff")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("user", "campaign", "role"), name="one_membership_a_role"),)

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class Device(models.Model):
    """A phone or script that uploads for a field worker. Only its token's hash is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="devices")
    user = models.ForeignKey(User, models.PROTECT, related_name="devices")
    name = models.CharField(max_length=80)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_seen_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    # Another field worker who tried to send more of this device's visits, as happens when a phone changes hands.
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


class EnrolmentCode(models.Model):
    """Signs one phone in, once."""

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
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"
