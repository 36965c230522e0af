"""Screening days and who is booked on them, visits, and the pictures taken at those."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Camera, Campaign, Device, Site
from okulo.clinical.record import DEPARTURES
from okulo.people.models import Person, code_of
from okulo.vault.stored_names import StoredName

MOST_PLACES = 500
# Someone who dies or moves away gives up their place, and has it again if that turns out to be a mistake.
IS_IN_THE_PROGRAMME = ~Q(person__status__in=[departure.value for departure in DEPARTURES])


class Eye(models.TextChoices):
    RIGHT = "right", _("Right eye")
    LEFT = "left", _("Left eye")
    UNKNOWN = "unknown", _("Side not stated")


BOTH_EYES = (Eye.RIGHT, Eye.LEFT)


class Consent(models.TextChoices):
    GIVEN = "given", _("Given to the field worker")
    HELD_BY_SENDER = "held_by_sender", _("Held by the clinic that sent the files")


class Skip(models.TextChoices):
    """Why an eye has no photograph."""

    NO_VIEW = "no_view", _("The retina could not be seen")
    DECLINED = "declined", _("The person declined")
    UNABLE = "unable", _("The person could not keep still or open the eye")
    EQUIPMENT = "equipment", _("The camera failed")


class RetinalField(models.TextChoices):
    MACULA = "macula", _("Macula")
    DISC = "disc", _("Disc")
    OTHER = "other", _("Other")


class Visit(models.Model):
    """One occasion on which a person was photographed. Where its reading stands is in `grading.models.Case`."""

    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="visits")
    person = models.ForeignKey(Person, models.PROTECT, related_name="visits")
    worker = models.ForeignKey(User, models.PROTECT, related_name="visits")
    device = models.ForeignKey(Device, models.PROTECT, null=True, related_name="visits")
    site = models.ForeignKey(Site, models.PROTECT, null=True, related_name="visits")
    camera = models.ForeignKey(Camera, models.PROTECT, null=True, related_name="visits")
    consent = models.CharField(max_length=20, choices=Consent)
    # Diabetes type and years, pregnancy, acuity and dilation, where they were recorded.
    context = models.JSONField(default=dict)
    content_digest = models.CharField(max_length=64)
    captured_at = models.DateTimeField()
    finished = models.BooleanField(default=False)
    absent_eyes = models.JSONField(default=list)
    skipped_eyes = models.JSONField(default=dict)
    erased = models.BooleanField(default=False)
    # When it was last given to another person. Whatever was recorded of them before then took no account of it.
    moved_at = models.DateTimeField(null=True)
    # Made up for the demo, grades and all.
    synthetic = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = (
            models.Index(fields=("id",), condition=Q(finished=False), name="unfinished_visits"),
            models.Index(fields=("campaign",), condition=Q(synthetic=True), name="synthetic_visits"),
        )

    def __str__(self) -> str:
        return str(self.id)

    @property
    def code(self) -> str:
        return code_of(self.person_id)

    def missing_eyes(self, captures: Iterable[Capture]) -> list[Eye]:
        """Lists the eyes that the person has, and that these captures don't show. A scan is not a photograph."""
        photographed = {capture.eye for capture in captures if not capture.slices}
        return [eye for eye in BOTH_EYES if eye not in self.absent_eyes and eye not in photographed]


class Damage(models.TextChoices):
    """What is wrong with a stored file."""

    MISSING = "missing", _("Missing")
    DAMAGED = "damaged", _("Damaged")


class Capture(models.Model):
    """One photograph or OCT volume of one eye."""

    id = models.UUIDField(primary_key=True)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="captures")
    eye = models.CharField(max_length=7, choices=Eye)
    field = models.CharField(max_length=6, choices=RetinalField, default="")
    content_digest = models.CharField(max_length=64)
    received_at = models.DateTimeField(auto_now_add=True)
    # Names in the store: of the file as it was received, and of the anonymised copy that readers see.
    upload = StoredName(max_length=120)
    image = StoredName(max_length=120, default="")
    upload_damage = models.CharField(max_length=7, choices=Damage, default="", db_default="")
    image_damage = models.CharField(max_length=7, choices=Damage, default="", db_default="")
    # A file of several pages gives a capture for each. The most urgent page's holds the file, and the rest name it.
    page = models.PositiveSmallIntegerField(default=0, db_default=0)
    page_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="further_pages")
    # The model saw no retina, so this may be a face. It stays covered until a reader says what it is.
    covered = models.BooleanField(default=False, db_default=False)
    # The number of B-scans in an OCT capture, and 0 for a photograph.
    slices = models.PositiveSmallIntegerField(default=0)
    image_digest = models.CharField(max_length=64, db_index=True)
    repeated = models.BooleanField(default=False)
    # The acuities that came with its file, which go along if it moves to another visit.
    sent_acuities = models.JSONField(null=True)

    class Meta:
        ordering = ("received_at",)
        indexes = (
            models.Index(fields=("received_at",), condition=~Q(upload=""), name="originals_kept"),
            models.Index(
                fields=("received_at",), condition=~Q(upload_damage="", image_damage=""), name="damaged_captures"
            ),
        )

    def __str__(self) -> str:
        return str(self.id)

    @property
    def image_name(self) -> str:
        return f"images/{self.id.hex[:2]}/{self.id}.sealed"

    @property
    def file_holder(self) -> Capture:
        """The capture whose `upload` is the file that this one came from."""
        return self.page_of or self

    @property
    def slice_numbers(self) -> range:
        return range(self.slices)

    @property
    def is_viewable(self) -> bool:
        return bool(self.image) and not self.image_damage

    @property
    def stored_names(self) -> Iterator[str]:
        return filter(None, (self.upload, self.image))


def has_photograph() -> models.Exists:
    """Tests a visit. One with no photograph is no screening, whatever else was recorded at it."""
    return models.Exists(Capture.objects.filter(visit=models.OuterRef("id"), slices=0))


class DeletedCapture(models.Model):
    """The id of a picture that a reader deleted, so that sending the same file again doesn't bring it back."""

    id = models.UUIDField(primary_key=True)

    def __str__(self) -> str:
        return str(self.id)


class SentFile(models.Model):
    """Notes that a field worker sent a file that is in another's visit, and so may have that file's result."""

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="+")
    worker = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("capture", "worker"), name="file_sent_once"),)

    def __str__(self) -> str:
        return str(self.capture_id)


class ScreeningDayQuerySet(models.QuerySet["ScreeningDay"]):
    def visible_to(self, user: User) -> Self:
        """Keeps the days of the campaigns that a user follows up, and those at which they are to photograph."""
        their_shifts = Shift.objects.filter(worker=user, day__campaign__in=campaigns_for(user, Ability.capture))
        return self.filter(
            Q(campaign__in=campaigns_for(user, Ability.follow_up)) | Q(id__in=their_shifts.values("day"))
        )

    def to_come(self) -> Self:
        """Keeps the days that will be held, today's among them."""
        return self.filter(cancelled_at=None, date__gte=timezone.localdate())


class ScreeningDay(models.Model):
    """A date on which a number of people can be photographed at a site."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="screening_days")
    site = models.ForeignKey(Site, models.PROTECT, verbose_name=_("Clinic"), related_name="screening_days")
    date = models.DateField(_("Date"), db_index=True)
    opens_at = models.TimeField(_("Opens"), null=True, blank=True)
    closes_at = models.TimeField(_("Closes"), null=True, blank=True)
    directions = models.CharField(_("Address or directions, for invitations"), max_length=200, blank=True)
    places = models.PositiveSmallIntegerField(
        _("Places"), validators=[MinValueValidator(1), MaxValueValidator(MOST_PLACES)]
    )
    staff = models.ManyToManyField(User, through="Shift", related_name="screening_days")
    cancelled_at = models.DateTimeField(null=True)

    objects = ScreeningDayQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.site}, {self.date}"

    @property
    def is_past(self) -> bool:
        return self.date < timezone.localdate()

    @property
    def is_to_come(self) -> bool:
        return not self.cancelled_at and not self.is_past


class Shift(models.Model):
    """Puts a field worker on a screening day's staff. A backup would leave out a table that Django made by itself."""

    day = models.ForeignKey(ScreeningDay, models.CASCADE, related_name="shifts")
    worker = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("day", "worker"), name="one_shift_a_day"),)

    def __str__(self) -> str:
        return f"{self.worker_id} on {self.day_id}"


class BookingState(models.TextChoices):
    """Where a booking stands. One whose day has passed stays `BOOKED` until the person is booked or screened again."""

    BOOKED = "booked", _("Booked")
    ATTENDED = "attended", _("Attended")
    MISSED = "missed", _("Did not come")
    # To another day, on which there is a new booking.
    MOVED = "moved", _("Moved to another day")
    CANCELLED = "cancelled", _("Cancelled")


class BookingQuerySet(models.QuerySet["Booking"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(day__in=ScreeningDay.objects.visible_to(user))

    def to_come(self) -> Self:
        """Keeps the bookings of people who are still expected, today or later."""
        return self.filter(IS_IN_THE_PROGRAMME, state=BookingState.BOOKED, day__date__gte=timezone.localdate())

    def missed(self) -> Self:
        has_lapsed = Q(state=BookingState.BOOKED, day__date__lt=timezone.localdate())
        return self.filter(has_lapsed | Q(state=BookingState.MISSED))

    def holding_a_place(self) -> Self:
        was_kept = Q(state__in=(BookingState.ATTENDED, BookingState.MISSED))
        return self.filter(was_kept | Q(IS_IN_THE_PROGRAMME, state=BookingState.BOOKED))

    def invited(self) -> Self:
        """Keeps the bookings that the person really heard of: by a message that was sent, a letter or a call."""
        return self.filter(invited_at__isnull=False)

    def note_told(self) -> None:
        """Notes that these people have been told how their bookings now stand."""
        self.filter(state=BookingState.BOOKED).update(invited_at=Coalesce("invited_at", timezone.now()))
        self.update(must_be_told=False)


class Booking(models.Model):
    """One person's place on a screening day."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    day = models.ForeignKey(ScreeningDay, models.PROTECT, related_name="bookings")
    person = models.ForeignKey(Person, models.PROTECT, related_name="bookings")
    state = models.CharField(max_length=10, choices=BookingState, default=BookingState.BOOKED)
    # They came without a booking, and so without an invitation.
    walk_in = models.BooleanField(default=False)
    visit = models.ForeignKey(Visit, models.SET_NULL, null=True, related_name="+")
    booked_at = models.DateTimeField(default=timezone.now)
    booked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The same as its day's, if it was cancelled with the day.
    cancelled_at = models.DateTimeField(null=True)
    # When they first heard of it. Until then they are booked, and not invited.
    invited_at = models.DateTimeField(null=True)
    # Whether they have yet to hear how it now stands: that it was made, or that it was changed or cancelled.
    must_be_told = models.BooleanField(default=True)

    objects = BookingQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("person",), condition=Q(state="booked"), name="one_open_booking"),
        )
        indexes = (
            models.Index(fields=("day",), condition=Q(state="booked"), name="open_bookings"),
            models.Index(fields=("day",), condition=Q(must_be_told=True), name="untold_bookings"),
            models.Index(fields=("day",), condition=Q(state="attended", visit=None), name="arrivals_by_hand"),
        )

    def __str__(self) -> str:
        return f"{self.person_id} on {self.day_id}"

    @property
    def is_to_come(self) -> bool:
        return self.state == BookingState.BOOKED and not self.day.is_past

    @property
    def standing(self) -> BookingState:
        """The state to show, in which a booking whose day has passed is missed."""
        has_lapsed = self.state == BookingState.BOOKED and self.day.is_past
        return BookingState.MISSED if has_lapsed else BookingState(self.state)
