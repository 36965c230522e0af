"""What the server must remember of a phone's queue."""

from django.db import models

from okulo.people.models import Person


class Correction(models.Model):
    """The id of a correction that has been dealt with, so that sending it again can't undo a later one."""

    id = models.UUIDField(primary_key=True)
    # Why it was not made, in English. It is empty if it was.
    not_applied = models.CharField(max_length=300, default="")

    def __str__(self) -> str:
        return str(self.id)


class CancelledVisit(models.Model):
    """The id of a visit that its worker cancelled, so that a late copy of its start doesn't bring it back."""

    id = models.UUIDField(primary_key=True)

    def __str__(self) -> str:
        return str(self.id)


class TypedCode(models.Model):
    """The code that a person gave to a phone that didn't know it. It waits here until its owner is on the register."""

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="typed_code")
    code = models.CharField(max_length=11, db_index=True)

    def __str__(self) -> str:
        return self.code
