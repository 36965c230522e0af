"""The facts of each person's care, and what `care.planning` has worked out from their whole record."""

import uuid
from dataclasses import asdict
from datetime import date
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for, memberships_by_ability
from okulo.campaigns.models import Campaign, Facility, Membership, Site
from okulo.campaigns.protocols import protocol_of
from okulo.clinical.examinations import ExaminedEye, Treatment
from okulo.clinical.next_step import Outcome
from okulo.clinical.progress import Status
from okulo.clinical.reasons import PREGNANCY, Reason
from okulo.clinical.record import Happening
from okulo.clinical.schemes import REASONS, reason_choices
from okulo.clinical.schemes.scheme import Scheme
from okulo.clinical.steps import REFERRALS, Kind
from okulo.clinical.verdicts import DISAGREEMENTS, Verdict
from okulo.grading.models import Case, Graded, Reading
from okulo.people.models import Person
from okulo.screening.models import Booking, Visit
from okulo.vault.sealed_columns import HasSealedColumns

IS_REFERRAL = Q(kind__in=[kind.value for kind in REFERRALS])
HAS_AN_APPOINTMENT = Q(status__in=[Status.BOOKED.value, Status.MISSED.value])
NEEDS_A_DOCTOR = ~Q(review="") | Q(awaits_sign_off=True)


class Fact(HasSealedColumns):
    """Something that happened in a person's care. It never changes: a mistake is retracted, and both stay on record."""

    sealed_as = "step"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.PROTECT, related_name="facts")
    what = models.CharField(max_length=20, choices=Happening.choices)
    # When it happened, which may be long before it was recorded.
    at = models.DateTimeField()
    recorded_at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    by_doctor = models.BooleanField(default=False)
    # As `clinical.record.Event` describes them.
    day = models.DateField(null=True)
    chosen_kind = models.CharField(max_length=16, choices=Kind.choices, default="")
    chosen_reason = models.CharField(max_length=30, choices=reason_choices, default="")
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    acuities = models.JSONField(default=dict)
    # What Okulo 0.1 wrote beside the fact, in words.
    detail = models.CharField(max_length=300, default="")
    # The note and the reason for a retraction are sealed, since people write names and numbers in them.
    sealed_note = models.BinaryField(null=True)
    retracted_at = models.DateTimeField(null=True)
    retracted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    sealed_retraction = models.BinaryField(null=True)

    class Meta:
        ordering = ("at",)

    def __str__(self) -> str:
        return self.what

    @property
    def note(self) -> str:
        return self.unseal("note").decode()

    @property
    def retraction(self) -> str:
        return self.unseal("retraction").decode()


class HospitalEye(Graded):
    """What a hospital's report says of one eye. The report is a fact: treated, monitored or discharged, on its day."""

    fact = models.ForeignKey(Fact, models.PROTECT, related_name="eyes")
    acuity = models.CharField(max_length=4, default="")
    treatments = models.JSONField(default=list)
    # Names the grading scheme in whose words it was given.
    protocol_version = models.PositiveIntegerField()

    class Meta:
        ordering = ("-eye",)
        constraints = (models.UniqueConstraint(fields=("fact", "eye"), name="one_hospital_grade_an_eye"),)

    def __str__(self) -> str:
        return f"{self.eye} {self.stage}"

    @classmethod
    def of(cls, fact: Fact, side: str, eye: ExaminedEye, protocol_version: int) -> Self:
        """Makes the row, unsaved."""
        columns = asdict(eye.finding) | {"acuity": eye.acuity, "treatments": eye.treatments}
        return cls(fact=fact, eye=side, protocol_version=protocol_version, **columns)

    def examined(self) -> ExaminedEye:
        return ExaminedEye(self.finding(), self.acuity, self.treatments)

    @property
    def scheme(self) -> Scheme:
        return protocol_of(self.fact.person.campaign_id, self.protocol_version).scheme

    @property
    def treatment_labels(self) -> list[str]:
        return [Treatment(name).label for name in self.treatments]


class Scored(models.TextChoices):
    """Whose call is held against the hospital's findings."""

    FINAL = "final", _("Final grade")
    MODEL = "model", _("Model")
    READER = "reader", _("Reader")


class ComparisonQuerySet(models.QuerySet["Comparison"]):
    def visible_to(self, user: User) -> Self:
        """Keeps a reader's own, and all of a campaign for whoever oversees its grading, unless they must read blind."""
        overseen = list(campaigns_for(user, Ability.review_grading).values_list("id", flat=True))
        own = Q(reader=user, campaign__in=campaigns_for(user, Ability.grade))
        unread_by_them = Q(visit__in=Case.objects.blind_to(user).values("visit"))
        return self.filter(own | Q(~unread_by_them, campaign__in=overseen))

    def without_echoes(self) -> Self:
        """Leaves out a reader's verdict where the final grade of that visit, also in this set, has the same one."""
        finals = self.filter(scored=Scored.FINAL, visit=models.OuterRef("visit"), verdict=models.OuterRef("verdict"))
        return self.exclude(models.Exists(finals), scored=Scored.READER)

    def of_reader(self, reader: User) -> Self:
        return self.filter(reader=reader, campaign__in=campaigns_for(reader, Ability.grade))

    def news_for(self, reader: User) -> Self:
        """Keeps the reader's grades that the hospital disagreed with, and that they have yet to look at."""
        return self.of_reader(reader).filter(verdict__in=DISAGREEMENTS, seen_at=None)


class Comparison(models.Model):
    """How one call about a visit stood up to a hospital's report. Only `care.scoring` works it out."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="comparisons")
    visit = models.ForeignKey(Visit, models.CASCADE, related_name="comparisons")
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    examined_on = models.DateField()
    scored = models.CharField(max_length=6, choices=Scored)
    # The model has no reading, and only a reader's own call names the reader.
    reading = models.ForeignKey(Reading, models.CASCADE, null=True, related_name="+")
    reader = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    verdict = models.CharField(max_length=16, choices=Verdict.choices)
    # When the reader looked at a disagreement.
    seen_at = models.DateTimeField(null=True)

    objects = ComparisonQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=("campaign", "scored", "reader", "verdict", "examined_on"), name="comparisons_counted"),
            models.Index(fields=("reader", "verdict", "seen_at"), name="comparisons_by_reader"),
            models.Index(fields=("campaign", "examined_on", "id"), name="comparisons_by_date"),
        )

    def __str__(self) -> str:
        return f"{self.scored} {self.verdict}"

    @property
    def is_disagreement(self) -> bool:
        return self.verdict in DISAGREEMENTS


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


class Topic(models.TextChoices):
    RESULT = "result", _("Result ready")
    RESULT_CHANGED = "result_changed", _("Result changed")
    APPOINTMENT = "appointment", _("Appointment")
    CANCELLED = "cancelled", _("Appointment cancelled")
    MISSED = "missed", _("Missed appointment")
    REMINDER = "reminder", _("Screening due")
    INVITATION = "invitation", _("Invitation to a first screening")
    BOOKING = "booking", _("Invitation to a screening day")
    BOOKING_CANCELLED = "day_cancelled", _("Screening cancelled")
    COMING_UP = "coming_up", _("Reminder of an appointment")
    NEXT_DUE = "next_due", _("Date of the next screening")
    HOSPITAL_CARE = "hospital_care", _("Under hospital care")
    TO_DOCTOR = "to_doctor", _("Letter to the diabetes doctor")
    REFERRAL = "referral", _("Referral, to the facility")
    REFERRAL_CHANGED = "referral_changed", _("Changed referral, to the facility")
    WITHDRAWAL = "withdrawal", _("Withdrawn referral, to the facility")


INVITATIONS = (Topic.INVITATION, Topic.BOOKING, Topic.REMINDER)
RESULTS = (Topic.RESULT, Topic.RESULT_CHANGED)


class Channel(models.TextChoices):
    SMS = "sms", _("SMS")
    EMAIL = "email", _("Email")
    LETTER = "print", _("Letter")
    # No gateway could carry it, so someone must ring or write.
    BY_HAND = "hand", _("By hand")


class Delivery(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Failed")
    NO_ADDRESS = "no_address", _("No address")
    NO_CONSENT = "no_consent", _("They asked for no messages")
    # A letter that was printed, and then never posted or handed over.
    NOT_POSTED = "not_posted", _("Not sent")
    OUTDATED = "outdated", _("No longer needed")
    DISMISSED = "dismissed", _("Dismissed")


UNREACHABLE = (Delivery.NO_ADDRESS, Delivery.NO_CONSENT)


class Addressee(models.TextChoices):
    PATIENT = "patient", _("Patient letter")
    HOSPITAL = "hospital", _("Hospital letter")
    DOCTOR = "doctor", _("Letter to the diabetes doctor")


class PrintingQuerySet(models.QuerySet["Printing"]):
    def visible_to(self, user: User) -> Self:
        theirs = Notice.objects.filter(person__campaign__in=campaigns_for(user, Ability.follow_up))
        return self.filter(models.Exists(theirs.filter(printing=models.OuterRef("id"))))


class Printing(models.Model):
    """The letters that were made together, for one person or for a list."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    to = models.CharField(max_length=8, choices=Addressee)

    objects = PrintingQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.to} letters at {self.at}"


class NoticeQuerySet(models.QuerySet["Notice"]):
    def sent(self) -> Self:
        """Keeps the texts and emails that a gateway took, and the letters that were printed. Each has `sent_at`."""
        return self.filter(delivery=Delivery.SENT)

    def invitations(self) -> Self:
        """Keeps the invitations that really went out: to a first screening, to a screening day, or to a recall."""
        return self.sent().filter(topic__in=INVITATIONS)

    def results(self) -> Self:
        """Keeps the results that really went out to patients. `visit` is the one whose result it was."""
        return self.sent().filter(topic__in=RESULTS)

    def undelivered(self) -> Self:
        """Keeps the notices that someone must deal with: no channel has carried their message, and none is about to."""
        is_stuck = Q(delivery__in=UNREACHABLE) | Q(delivery=Delivery.WAITING, attempts__gt=0)
        is_in_hand = Q(delivery=Delivery.SENT) | Q(delivery=Delivery.WAITING, attempts=0)
        by_another_channel = Notice.objects.filter(is_in_hand, message=models.OuterRef("message"))
        failed = self.filter(delivery__in=(Delivery.FAILED, *UNREACHABLE, Delivery.WAITING))
        return failed.filter(
            Q(delivery=Delivery.FAILED) | Q(is_stuck, must_arrive=True), ~models.Exists(by_another_channel)
        )


class Notice(HasSealedColumns):
    """One message by one channel. A text's or an email's address and words are made when it is sent, and not kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Shared by the notices that carry one message by several channels.
    message = models.UUIDField(default=uuid.uuid4, db_index=True)
    person = models.ForeignKey(Person, models.PROTECT, related_name="notices")
    # The recipient, where that is not the patient.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    topic = models.CharField(max_length=16, choices=Topic)
    channel = models.CharField(max_length=5, choices=Channel)
    # Urgent news, or a change to what the recipient was told. It is listed as soon as it fails.
    must_arrive = models.BooleanField(default=False)
    delivery = models.CharField(max_length=10, choices=Delivery, default=Delivery.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()
    # Whether `due_at` was put off until the morning.
    waits_for_day = models.BooleanField(default=False)
    sent_at = models.DateTimeField(null=True)
    # Null for one that Okulo sent by itself.
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The visit behind the step that it told of, and the place on a screening day, if it told of one.
    visit = models.ForeignKey(Visit, models.SET_NULL, null=True, related_name="notices")
    booking = models.ForeignKey(Booking, models.SET_NULL, null=True, related_name="notices")
    # False once the step, the appointment or the booking has changed since.
    is_current = models.BooleanField(default=True)
    # A letter is kept as it was printed, without its pictures.
    printing = models.ForeignKey(Printing, models.PROTECT, null=True, related_name="letters")
    sealed_letter = models.BinaryField(null=True)

    objects = NoticeQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=("delivery", "due_at")), models.Index(fields=("must_arrive", "delivery")))

    def __str__(self) -> str:
        return f"{self.topic} by {self.channel}"

    @property
    def delivery_in_words(self) -> str:
        if self.delivery == Delivery.WAITING and self.waits_for_day and self.due_at > timezone.now():
            return str(_("Waiting for daytime"))
        if self.delivery == Delivery.SENT and self.channel == Channel.LETTER:
            return str(_("Printed") if self.is_current else _("Printed, and now out of date"))
        if self.delivery == Delivery.DISMISSED:
            return str(_("Told another way"))
        if self.delivery != Delivery.NO_ADDRESS:
            return self.get_delivery_display()
        missing = {Channel.BY_HAND: _("Messages are not set up"), Channel.EMAIL: _("No email address")}
        return str(missing.get(Channel(self.channel), _("No phone number")))
