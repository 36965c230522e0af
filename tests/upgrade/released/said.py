"""Writes down what Okulo 0.1 says of its own data, for comparing after an upgrade."""

from hashlib import sha256

from django.apps import apps
from okulo.referrals.models import FollowUp, Notice, Step

from okulo.grading.models import Reading
from okulo.screening.models import Capture, Job, Lane, LesionMap, Participant, Result, Visit
from okulo.vault import store


def describe():
    people = Participant.objects.filter(merged_into=None).order_by("created_at")
    captures = Capture.objects.filter(visit__erased=False)
    return {
        "people": {str(person.id): _person(person) for person in people},
        "aliases": {str(each.id): each.merged_into_id for each in Participant.objects.exclude(merged_into=None)},
        "notes": {str(step.id): step.unseal("note").decode() for step in Step.objects.exclude(sealed_note=None)},
        "remarks": {str(each.id): each.unseal_json("remarks") for each in Reading.objects.exclude(sealed_remarks=None)},
        "images": {str(each.id): _digest(store.get(each.image or each.upload)) for each in captures},
        "heat_maps": {
            str(each.pk): _digest(each.unseal("heat_map")) for each in Result.objects.exclude(sealed_heat_map=None)
        },
        "lesion_maps": {str(each.pk): _digest(each.unseal("layers")) for each in LesionMap.objects.all()},
        "unread": {str(visit.id): visit.turn for visit in Visit.objects.filter(unread=True)},
        "notices": {str(each.id): [each.topic, each.channel, each.delivery] for each in Notice.objects.all()},
        "jobs": [Lane(job.lane).name for job in Job.objects.order_by("lane")],
        "counts": {model.__name__: model.objects.count() for model in apps.get_models() if "okulo" in model.__module__},
    }


def _person(person):
    follow_ups = FollowUp.objects.filter(visit__participant=person)
    return {
        "identity": person.unseal_json("identity"),
        "open": [_follow_up(each) for each in follow_ups.filter(outcome="")],
        "closed": [[each.kind, each.outcome] for each in follow_ups.exclude(outcome="")],
    }


def _follow_up(follow_up):
    return {
        "id": follow_up.id,
        "visit": follow_up.visit_id,
        "kind": follow_up.kind,
        "due_on": follow_up.due_on,
        "status": follow_up.status,
        "facility": follow_up.facility and follow_up.facility.name,
        "owner": follow_up.owner.username,
        "appointment_on": follow_up.appointment_on,
        "reminded": follow_up.reminded,
    }


def _digest(content):
    return sha256(content).hexdigest()[:16]
