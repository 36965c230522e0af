"""People, and what the register knows of them."""

import uuid
from typing import Any, Self

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign, Site
from okulo.clinical.person_status import PersonStatus
from okulo.people.codes import code_of as code_of  # noqa: PLC0414 - it is imported from here too
from okulo.people.search_terms import signature_of
from okulo.vault.sealed_columns import HasSealedColumns


class Sex(models.TextChoices):
    FEMALE = "female", _("Female")
    MALE = "male", _("Male")
    OTHER = "other", _("Other")


class Person(HasSealedColumns):
    """Someone on a campaign's register. `people.identity` lists the details that their sealed identity holds."""

    sealed_as = "participant"

    id = models.UUIDField(primary_key=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="people")
    sealed_identity = models.BinaryField(null=True)
    # Keyed digests, by which a person is found without opening anyone's identity.
    name_key = models.CharField(max_length=24, default="")
    phone_key = models.CharField(max_length=24, default="")
    birth_key = models.CharField(max_length=24, default="")
    reference_key = models.CharField(max_length=24, default="")
    # Copies of the details that lists and reports select by. Only `identity.set_identity` writes them.
    sex = models.CharField(max_length=6, choices=Sex, default="")
    birth_year = models.PositiveSmallIntegerField(null=True)
    home_clinic = models.ForeignKey(Site, models.PROTECT, null=True, related_name="people")
    accepts_messages = models.BooleanField(default=True)
    # A screening that the register tells of, and that Okulo has no photographs of.
    last_screened_on = models.DateField(null=True)
    # Only `care.planning` writes it, from the facts in their record.
    status = models.CharField(max_length=16, choices=PersonStatus.choices, default=PersonStatus.ACTIVE.value)
    # Whether their search terms are stored. They are not, just after an upgrade.
    indexed = models.BooleanField(default=False)
    invited = models.BooleanField(default=False)
    last_visit_at = models.DateTimeField(null=True)
    # The row stays, because phones and printed cards still carry its id.
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="aliases")
    created_at = models.DateTimeField(auto_now_add=True)
    # When anything in their record last changed.
    updated_at = models.DateTimeField(auto_now=True)
    erased_at = models.DateTimeField(null=True)

    # What `identity.set_identity` has left for `save` to store.
    unsaved_terms: set[int] | None = None

    class Meta:
        indexes = (
            models.Index(fields=("reference_key",)),
            models.Index(fields=("id",), condition=models.Q(indexed=False), name="people_to_index"),
            models.Index(fields=("campaign", "last_visit_at")),
            models.Index(fields=("campaign", "updated_at", "id"), name="people_by_change"),
        )

    def __str__(self) -> str:
        return self.code

    def save(self, **options: Any) -> None:  # noqa: ANN401 - Django's own
        """Stores the person and their search terms together, so that nobody is saved who can't be found."""
        terms = self.unsaved_terms
        self.indexed |= terms is not None
        with transaction.atomic(savepoint=False):
            super().save(**options)
            if terms is not None:
                self.search_terms.all().delete()
                signature = signature_of(terms, self.birth_year)
                SearchTerm.objects.bulk_create(
                    SearchTerm(person=self, term=each, signature=signature) for each in terms
                )
        self.unsaved_terms = None

    @property
    def code(self) -> str:
        return code_of(self.id)


def is_of_the_tray(person: str) -> models.Exists:
    """Tests whether a column holds the nameless stand-in for some unmatched photographs, who is not a patient."""
    stand_ins = Person.objects.filter(sealed_identity=None, tray_entries__isnull=False)
    return models.Exists(stand_ins.filter(id=models.OuterRef(person)))


class SearchTerm(models.Model):
    """A keyed digest that leads to a person. `people.search_terms` makes them."""

    pk = models.CompositePrimaryKey("person_id", "term")
    # People are never deleted, and checking each of an import's million terms would take longer than storing them.
    person = models.ForeignKey(
        Person, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="search_terms"
    )
    term = models.BigIntegerField()
    # Of all the person's terms. With it, a search for several common words reads one word's part of the index.
    signature = models.BigIntegerField(default=0)

    class Meta:
        indexes = (models.Index(fields=("term", "person", "signature"), name="people_by_term"),)

    def __str__(self) -> str:
        return str(self.term)


class Duplicate(models.Model):
    """Two registrations that may be one person, until someone has decided."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="duplicates")
    earlier = models.ForeignKey(Person, models.PROTECT, related_name="+")
    later = models.ForeignKey(Person, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.earlier_id} {self.later_id}"


class Merge(HasSealedColumns):
    """What a merge changed, so that it can be undone."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kept = models.ForeignKey(Person, models.PROTECT, related_name="merges")
    alias = models.ForeignKey(Person, models.PROTECT, related_name="+")
    # Its place among the merges into the same person.
    number = models.PositiveIntegerField()
    # The ids of the visits, facts and earlier aliases that the alias brought, and of those that the other had.
    brought = models.JSONField()
    had = models.JSONField()
    kept_was_invited = models.BooleanField()
    # The kept person's identity, before and after.
    sealed_identities = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"{self.alias_id} into {self.kept_id}"


class DraftStage(models.TextChoices):
    TO_PREVIEW = "to_preview", _("Being read")
    PREVIEWED = "previewed", _("Not imported yet")
    TO_IMPORT = "to_import", _("Being imported")
    IMPORTED = "imported", _("Imported")


class RosterDraft(HasSealedColumns):
    """An uploaded roster, and the report of what happens to its rows. It is kept for a few hours."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="roster_drafts")
    sealed_file = models.BinaryField(null=True)
    sealed_report = models.BinaryField(null=True)
    size = models.PositiveIntegerField(default=0)
    # As `exchange.roster.sheet.Options` describes them.
    options = models.JSONField(default=dict)
    stage = models.CharField(max_length=10, choices=DraftStage, default=DraftStage.TO_PREVIEW)
    # Who last asked for work on it, in which language, and how many times work has been asked for.
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    language = models.CharField(max_length=10, default="en")
    requests = models.PositiveIntegerField(default=0)
    # Of that work, in hundredths.
    progress = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.id)


class HeldRowQuerySet(models.QuerySet["HeldRow"]):
    def waiting(self) -> Self:
        return self.filter(settled_at=None).order_by("created_at", "line")


class HeldRow(HasSealedColumns):
    """A roster's row that an import was unsure of. Once it is settled, only its digest and its person are kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="held_rows")
    digest = models.CharField(max_length=24, unique=True)
    line = models.PositiveIntegerField()
    # One of `exchange.roster.outcomes.Why`.
    why = models.CharField(max_length=20)
    sealed_identity = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    settled_at = models.DateTimeField(null=True)
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="held_rows")

    objects = HeldRowQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Row {self.line}"


class ImportTurn(models.Model):
    """Says that an import is writing to a campaign's register."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, primary_key=True, related_name="+")
    holder = models.UUIDField()
    renewed_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.holder)


class Withdrawal(models.Model):
    """Recognises someone who withdrew consent, so that a roster doesn't invite them again. It holds only digests."""

    person = models.ForeignKey(Person, models.PROTECT, related_name="withdrawals")
    digests = models.JSONField()

    def __str__(self) -> str:
        return str(self.person_id)
