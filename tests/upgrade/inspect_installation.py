"""Prints, as JSON, what today's code makes of the installation that the environment names.

It runs as a process of its own, since Django can't change its data folder and database once it has started.
"""

import json
import re
from hashlib import sha256
from io import StringIO

import pyotp
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.db.models import Q
from django.test import Client

from okulo.config.data_folder import start_django
from tests.upgrade.released_data import SAID

start_django()

from okulo.analysis.models import Job, Lane, LesionMap, Result  # noqa: E402
from okulo.campaigns.models import Campaign  # noqa: E402
from okulo.care import planning, reminders  # noqa: E402
from okulo.care.models import Fact, NextStep, Notice, VisitStep  # noqa: E402
from okulo.grading.models import Case, Reading  # noqa: E402
from okulo.people.models import Person  # noqa: E402
from okulo.screening.models import Capture  # noqa: E402
from okulo.vault import store  # noqa: E402

SECRETS = SAID["secrets"]


def stored_data():
    """Gives what `released/said.py` wrote down, under the same names."""
    people = Person.objects.filter(merged_into=None)
    captures = Capture.objects.filter(visit__erased=False)
    heat_maps = Result.objects.exclude(sealed_heat_map=None)
    return {
        "identities": {str(person.id): person.unseal_json("identity") for person in people},
        "aliases": {str(each.id): each.merged_into_id for each in Person.objects.exclude(merged_into=None)},
        "notes": {str(fact.id): fact.note for fact in Fact.objects.exclude(sealed_note=None)},
        "remarks": {str(each.id): each.unseal_json("remarks") for each in Reading.objects.exclude(sealed_remarks=None)},
        "images": {str(each.id): digest(store.get(each.image or each.upload)) for each in captures},
        "heat_maps": {str(each.pk): digest(each.unseal("heat_map")) for each in heat_maps},
        "lesion_maps": {str(each.pk): digest(each.unseal("layers")) for each in LesionMap.objects.all()},
        "unread": {str(case.visit_id): case.awaited_read for case in Case.objects.filter(unread=True)},
        "notices": notice_states(),
        "jobs": [Lane(job.lane).name for job in Job.objects.order_by("lane")],
        "counts": {model.__name__: model.objects.count() for model in apps.get_models() if "okulo" in model.__module__},
    }


def digest(content):
    return sha256(content).hexdigest()[:16]


def notice_states():
    return {str(each.id): [each.topic, each.channel, each.delivery] for each in Notice.objects.all()}


def next_steps():
    return {
        str(step.person_id): {
            "kind": step.kind,
            "reason": step.reason,
            "due_on": step.due_on,
            "status": step.status,
            "facility": step.facility and step.facility.name,
            "owner": step.owner and step.owner.username,
            "appointment_on": step.appointment_on,
            "review": step.review,
        }
        for step in NextStep.objects.all()
    }


@transaction.atomic
def after_working_out_again():
    """Gives what the next change to anyone's record, and the next round of reminders, would bring about."""
    known = list(Notice.objects.values_list("id", flat=True))
    planning.refresh(list(Person.objects.values_list("id", flat=True)))
    reminders.server_clock.is_trusted = lambda: True
    reminders.queue_recall_reminders()
    queued = list(Notice.objects.exclude(id__in=known).values_list("person", "topic"))
    outcome = {"steps": next_steps(), "queued": queued}
    transaction.set_rollback(True)
    return outcome


def sign_in(username, code=None):
    client = Client(headers={"Host": "localhost"})
    client.post("/sign-in/", {"username": username, "password": SECRETS["password"]})
    if code:
        client.post("/sign-in/code/", {"code": code})
    return client


def answers_to_secrets():
    def device(token):
        return Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"}).get("/api/v1/device/")

    answers = {
        "password alone": sign_in("doctor").get("/queue/"),
        "second factor": sign_in("doctor", pyotp.TOTP(SECRETS["second_factor"]).now()).get("/queue/"),
        "recovery code": sign_in("doctor", SECRETS["recovery_code"]).get("/queue/"),
        "device token": device(SECRETS["device_token"]),
        "revoked token": device(SECRETS["revoked_token"]),
    }
    return {name: response.status_code for name, response in answers.items()}


def pages():
    """Opens the lists, the campaigns' figures and some records, as the administrator and as a doctor."""
    settings.SECOND_FACTOR_REQUIRED = False
    administrator = sign_in("administrator")
    doctor = sign_in("adjudicator")
    paths = ["/referrals/", "/failsafe/", "/people/", "/audit/", "/status/"]
    for campaign in Campaign.objects.all():
        paths += [f"/campaigns/{campaign.id}/{tab}" for tab in ("", "settings/", "readers/", "model/")]
    unusual = Fact.objects.filter(Q(what__in=("carried_over", "erased")) | Q(retracted_at__isnull=False))
    paths += [f"/referrals/{person_id}/" for person_id in set(unusual.values_list("person", flat=True))]
    statuses = {path: administrator.get(path).status_code for path in paths}
    for case in Case.objects.filter(unread=True):
        path = f"/cases/{case.visit_id}/"
        statuses[path] = doctor.get(path).status_code
    tab = administrator.get("/referrals/?tab=doctor").text
    return {"statuses": statuses, "for_a_doctor": re.findall(r'href="/referrals/([0-9a-f-]{36})/"', tab)}


def unmade_migrations():
    call_command("makemigrations", dry_run=True, stdout=(printed := StringIO()))
    return printed.getvalue().strip()


if __name__ == "__main__":
    found = stored_data() | {
        "steps": next_steps(),
        "visit_steps": {str(each.visit_id): each.id for each in VisitStep.objects.all()},
        "undelivered": list(Notice.objects.undelivered().values_list("person", "topic")),
        "again": after_working_out_again(),
        "answers": answers_to_secrets(),
        "pages": pages(),
        "unmade_migrations": unmade_migrations(),
    }
    print(json.dumps(found, default=str))
