"""The address that the QR code on a slip or a letter holds."""

from uuid import UUID

from django.conf import settings
from django.urls import reverse


def referral_link(person_id: UUID) -> str:
    """Gives the address that opens a person's referral, for staff who have signed in and may see it.

    It holds only the person's random id, which outlives a merge and says nothing of the hospital.
    """
    return f"{settings.OWN_URL}{reverse('referral', args=[person_id])}"
