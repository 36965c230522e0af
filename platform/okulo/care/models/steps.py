"""What `care.planning` has worked out from each person's whole record."""

import uuid
from datetime import date
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, memberships_by_ability
from okulo.campaigns.models import Campaign, Facility, Membership, Site
from okulo.clinical.next_step import Outcome
from okulo.clinical.progress import Status
from okulo.clinical.reasons import PREGNANCY, Reason
from okulo.clinical.record import Happening
from okulo.clinical.schemes import REASONS, reason_choices
from okulo.clinical.steps import GRADED_KINDS, REFERRALS, Kind
from okulo.grading.models import Case
from okulo.people.models import Person
from okulo.screening.models import Visit

IS_REFERRAL = Q(kind__in=[kind.value for kind in REFERRALS])
HAS_AN_APPOINTMENT = Q(status__in=[Status.BOOKED.value, Status.MISSED.value])
HAS_AN_UNTOLD_RESULT = Q(
    kind__in=[kind.value for kind in sorted(GRADED_KINDS)], visit__isnull=False, patient_told=False
)
NEEDS_A_DOCTOR = ~Q(review="") | Q(awaits_sign_off=True)


class Decided(models.Model):
    """The columns of a `clinical.protocols.Decision`."""

    kind = models.CharField(max_length=16, choices=Kind.choices)
    reason = models.CharField(max_length=30, choices=reason_choices)
    # Null only for someone who has left the programme.
    due_on = models.DateField(null=True)
    protocol_version = models.PositiveIntegerField(default=1)

    class Meta:
        abstract = True

    @property
    def is_referral(self) -> bool:
        return self.kind in REFERRALS

    @property
    def ground(self) -> Reason:
        return REASONS[self.reason]

    @property
    def decision(self) -> tuple[str, str, date | None]:
        return self.kind, self.reason, self.due_on


class Review(models.TextChoices):
    """Why an ophthalmologist should look at a record."""

    UPGRADE = "upgrade", _("The new rules call for more than the old ones did")
    SEEN_AFTER_DEATH = "seen_after_death", _("Photographed after a recorded death")
    MISTAKE_REPORTED = "mistake_reported", _("A field worker reported a mistake")


class NextStepQuerySet(models.QuerySet["NextStep"]):
    def visible_to(self, user: User) -> Self:
        """Keeps the steps within a user's reach, but for any that would tell a second reader what the first found."""
        held = memberships_by_ability(user)
        steps = self.filter(_is_within_reach(held))
        # Nothing is hidden from someone who reads no cases, and that condition takes long to build.
        return steps.exclude(_is_hidden_from(user)) if held[Ability.grade] else steps

    def hidden_from(self, user: User) -> Self:
        held = memberships_by_ability(user)
        return self.filter(_is_within_reach(held), _is_hidden_from(user)) if held[Ability.grade] else self.none()

    def referrals(self) -> Self:
        return self.filter(IS_REFERRAL)

    def for_lists(self) -> Self:
        return self.select_related("person__campaign", "campaign", "clinic", "facility", "owner").order_by(
            "due_on", "person_id"
        )


def _is_within_reach(held: dict[Ability, list[Membership]]) -> Q:
    """Matches the people of a user's campaigns, or for hospital staff, those referred to their own facility."""
    campaigns = {each.campaign_id for each in held[Ability.follow_up]}
    return Q(campaign__in=campaigns) | Q(facility__in={each.facility_id for each in held[Ability.receive_referrals]})


def _is_hidden_from(user: User) -> Q:
    unread_by_them = Case.objects.blind_to(user).filter(visit=models.OuterRef("visit"))
    return Q(provisional=True) & Q(models.Exists(unread_by_them))


class NextStep(Decided):
    """The one thing that is to happen next to a person. Only `care.planning` works it out."""

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="next_step")
    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="next_steps")
    # The visit that led to it, and whether it rests on a read that is not yet final.
    visit = models.ForeignKey(Visit, models.PROTECT, null=True, related_name="+")
    provisional = models.BooleanField(default=False)
    # When it became a step of this kind.
    since = models.DateTimeField(default=timezone.now)
    owner = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    # Their home clinic, or else where they were last photographed.
    clinic = models.ForeignKey(Site, models.PROTECT, null=True, db_index=False, related_name="+")
    departure = models.CharField(max_length=20, choices=Happening.choices, default="")
    # As `clinical.progress.Progress` describes them.
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN.value)
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, db_index=False, related_name="+")
    appointment_on = models.DateField(null=True)
    lost_booking = models.BooleanField(default=False)
    failed_attempts = models.PositiveSmallIntegerField(default=0)
    try_again_on = models.DateField(null=True)
    awaits_sign_off = models.BooleanField(default=False)
    review = models.CharField(max_length=20, choices=Review, default="")
    # Who knows of it, and so must hear when it changes.
    patient_told = models.BooleanField(default=False)
    facility_told = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    reminded = models.BooleanField(default=False)
    # True from an upgrade until the step has been worked out under today's rules.
    carried_over = models.BooleanField(default=False)

    objects = NextStepQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=("kind", "due_on", "person"), name="steps_by_kind"),
            *(
                models.Index(fields=(name, "kind", "due_on", "person"), name=f"steps_by_{name}")
                for name in ("clinic", "facility", "owner")
            ),
            *(
                models.Index(fields=("due_on", "person"), condition=condition, name=f"steps_{name}")
                for name, condition in {
                    "referred": IS_REFERRAL,
                    "set_aside": Q(status=Status.SET_ASIDE.value),
                    "for_a_doctor": NEEDS_A_DOCTOR,
                    "provisional": Q(provisional=True),
                    "unreminded": Q(kind=Kind.RECALL.value, reminded=False),
                    "carried_over": Q(carried_over=True),
                    "pregnant": Q(reason=PREGNANCY.name),
                }.items()
            ),
            models.Index(fields=("since", "person"), condition=HAS_AN_UNTOLD_RESULT, name="steps_untold"),
            models.Index(
                fields=("facility", "status", "due_on", "person"),
                condition=Q(facility__isnull=False),
                name="steps_at_a_hospital",
            ),
            models.Index(fields=("status", "due_on", "person"), condition=IS_REFERRAL, name="steps_by_status"),
            models.Index(
                fields=("appointment_on", "person"), condition=HAS_AN_APPOINTMENT, name="steps_by_appointment"
            ),
        )
        constraints = (
            models.CheckConstraint(
                condition=Q(kind=Kind.NONE.value) | Q(due_on__isnull=False, owner__isnull=False),
                name="step_has_a_date_and_an_owner",
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_kind_display()}, due {self.due_on}"

    @property
    def overdue(self) -> bool:
        return self.due_on is not None and self.status != Status.ATTENDED and self.due_on < timezone.localdate()

    @property
    def is_for_hospital(self) -> bool:
        return self.is_referral or self.kind == Kind.HOSPITAL_CARE

    @property
    def may_be_sent_messages(self) -> bool:
        return not self.departure and self.review != Review.SEEN_AFTER_DEATH


class StepChange(Decided):
    """A decision that a person's next step has held, for their history."""

    person = models.ForeignKey(Person, models.PROTECT, related_name="step_changes")
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.kind} at {self.at}"


class VisitStep(Decided):
    """What one visit's grades led to, and what came of it. Phones, reports and exports go by visit."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="visit_steps")
    visit = models.OneToOneField(Visit, models.PROTECT, related_name="step")
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN.value)
    appointment_on = models.DateField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome.choices, default="")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.get_kind_display()}, due {self.due_on}"
