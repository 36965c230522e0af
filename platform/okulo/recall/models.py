"""The calls that were recorded with one click."""

from django.db import models

from okulo.care.models import Fact


class Call(models.Model):
    """What recording a call changed besides adding its fact, so that all of it can be undone."""

    # The page chooses it, so that a button that is pressed twice records one call.
    id = models.UUIDField(primary_key=True)
    fact = models.OneToOneField(Fact, models.CASCADE, related_name="call")
    at = models.DateTimeField(auto_now_add=True, db_index=True)
    patient_was_told = models.BooleanField()
    # By id, the delivery that each unsent notice had, and the columns that each booking had.
    notices = models.JSONField()
    bookings = models.JSONField()

    def __str__(self) -> str:
        return str(self.fact_id)
