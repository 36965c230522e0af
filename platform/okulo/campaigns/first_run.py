"""Sets up a working clinic on a new installation, in one step."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts import users
from okulo.accounts.models import User
from okulo.campaigns import time_zone
from okulo.campaigns.configuration import create_campaign, save_settings
from okulo.campaigns.members import add_member
from okulo.campaigns.models import Campaign, Facility, Role, Site
from okulo.common.errors import Refusal, RefusedError

ROLES_OF_ONE_WHO_WORKS_ALONE = (Role.FIELD_WORKER, Role.OPHTHALMOLOGIST, Role.COORDINATOR)


@dataclass(frozen=True)
class Clinic:
    """The answers on the first-run page."""

    name: str
    country: str
    preset: str
    site: str
    hospital: str
    hospital_phone: str
    works_alone: bool
    language: str
    # Empty where the operator has set it.
    time_zone: str = ""


def awaits_setting_up(user: User) -> bool:
    """Says whether this is the first account of an installation that has no campaign yet."""
    return user.can_create_campaigns and not Campaign.objects.exists()


def is_unclaimed() -> bool:
    """Says whether nobody has yet followed the link that the first start printed."""
    return not Campaign.objects.exists() and not any(user.has_usable_password() for user in User.objects.all())


@transaction.atomic
def claim_first_account(user: User, username: str, password: str) -> None:
    """Names the first account and sets its password. Call it only for the holder of that account's link."""
    user.username = username
    user.save(update_fields=["username"])
    users.set_password(user, password)


@transaction.atomic
def set_up_clinic(user: User, clinic: Clinic) -> Campaign:
    # A form that is sent twice makes one clinic.
    user = User.objects.select_for_update(no_key=True).get(id=user.id)
    if not awaits_setting_up(user):
        raise RefusedError(Refusal.stale, _("This clinic is already set up."))
    campaign = create_campaign(user, clinic.name, clinic.preset)
    campaign.country = clinic.country
    campaign.language = clinic.language
    save_settings(user, campaign, ["country", "language"])
    hospital = Facility(campaign=campaign, name=clinic.hospital, phone=clinic.hospital_phone)
    save_settings(user, hospital, ["name", "phone"])
    save_settings(user, Site(campaign=campaign, name=clinic.site, facility=hospital), ["name", "facility"])
    for role in ROLES_OF_ONE_WHO_WORKS_ALONE if clinic.works_alone else ():
        add_member(user, campaign, user.username, role)
    if clinic.time_zone:
        time_zone.set_time_zone(user, clinic.time_zone)
    return campaign
