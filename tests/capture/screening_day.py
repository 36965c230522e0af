"""Books people on a screening day that the demo's field worker holds today, while the server runs."""

# ruff: noqa: PLC0415 - models can be imported only once Django has started

import json
import subprocess
import sys

from okulo.config.data_folder import start_django
from tests.deployment import ROOT


def book_today(deployment, identities=()):
    """Registers and books these people, or with none books everyone who is registered. Returns their codes."""
    command = [sys.executable, "-m", __name__]
    given = json.dumps({"accounts": deployment.demo["accounts"], "identities": identities})
    return subprocess.check_output(command, input=given, text=True, env=deployment.env, cwd=ROOT).split()


def _book(accounts, identities):
    from django.db import transaction
    from django.utils import timezone

    from okulo.accounts.models import User
    from okulo.campaigns.models import Campaign, Site
    from okulo.people.models import Person
    from okulo.people.registering import register_person
    from okulo.recall import bookings, days

    worker = User.objects.get(username=accounts["field_worker"]["username"])
    administrator = User.objects.get(username=accounts["administrator"]["username"])
    campaign = Campaign.objects.get()
    with transaction.atomic():
        site = Site.objects.create(campaign=campaign, name="Sample clinic")
        people = [register_person(administrator, campaign, identity) for identity in identities]
        people = people or list(Person.objects.all())
        day = days.plan_day(administrator, days.DayPlan(site, timezone.localdate(), len(people), [worker]))
        bookings.fill_day(administrator, day, [person.id for person in people])
    print(*(person.code for person in people))


if __name__ == "__main__":
    start_django()
    _book(**json.load(sys.stdin))
