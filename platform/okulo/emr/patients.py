"""Registering the patients that a medical record sends, each once, under their record number."""

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.emr.models import RecordNumbering
from okulo.people import matching
from okulo.people.corrections import correct_identity
from okulo.people.details import problems_in, set_aside
from okulo.people.filling_in import fill_in
from okulo.people.identity import Identity, lock_person, readable_identity
from okulo.people.likeness import Likeness, compare
from okulo.people.models import Person
from okulo.people.registering import register_person
from okulo.people.withdrawals import Withdrawals

# A wrong one of these is set aside for staff, since it is no reason to leave someone unscreened.
CONTACT_DETAILS = ("phone", "other_phones", "email", "village")


@transaction.atomic
def admit_patient(user: User, campaign: Campaign, identity: Identity) -> tuple[Person, bool]:
    """Registers someone, or fills in the details of whoever has their record number. Says whether they are new."""
    require(user, Ability.follow_up, campaign.id)
    # So that one patient who is sent twice at once is registered once.
    RecordNumbering.objects.select_for_update().get_or_create(campaign=campaign)
    identity = _usable(identity, campaign)
    numbered = matching.same_person(campaign.id, {"reference": identity["reference"]})
    holders = [each for each in matching.people_matching(campaign.id, numbered) if not each.erased_at]
    if holders:
        same = [each for each in holders if compare(readable_identity(each), identity) == Likeness.SAME]
        if not same:
            message = _("That record number belongs to a patient with another name or date of birth.")
            raise RefusedError(Refusal.conflict, message)
        return _fill_in(user, same[0], identity, overwrite=False), False
    if Withdrawals(campaign).likeness(identity) == Likeness.SAME:
        raise RefusedError(Refusal.conflict, _("This patient withdrew their consent, so they were not registered."))
    person = register_person(user, campaign, identity)
    matching.flag(person, matching.doubles_of(person, identity))
    return person, True


@transaction.atomic
def update_patient(user: User, person: Person, identity: Identity) -> Person:
    """Replaces the details that are given. The rest stay, since a medical record doesn't know all that Okulo does."""
    require(user, Ability.follow_up, person.campaign_id)
    return _fill_in(user, person, _usable(identity, person.campaign), overwrite=True)


def _usable(identity: Identity, campaign: Campaign) -> Identity:
    problems = problems_in(identity, campaign)
    return set_aside(identity, {name: text for name, text in problems.items() if name in CONTACT_DETAILS})


def _fill_in(user: User, person: Person, identity: Identity, *, overwrite: bool) -> Person:
    person = lock_person(person.id)
    known = person.unseal_json("identity")
    joint, _passed_over = fill_in(known, identity, overwrite=overwrite)
    if joint != known:
        correct_identity(user, person, joint)
    return person
