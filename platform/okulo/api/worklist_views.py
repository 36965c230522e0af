"""A field worker's list of people."""

from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import serializers, worklist_serializers
from okulo.api.authentication import DeviceView
from okulo.api.device_views import facility_state
from okulo.campaigns.models import Device
from okulo.care.models import NextStep
from okulo.clinical.record import Happening
from okulo.field.retakes import Retake
from okulo.field.worklists import Entry, worklist_of
from okulo.people.identity import Identity, age_from
from okulo.people.phones import phones_of
from okulo.screening.models import ScreeningDay, Visit


class WorklistView(DeviceView):
    @extend_schema(
        parameters=[worklist_serializers.WorklistQuery],
        responses={200: worklist_serializers.Worklist, "default": serializers.Problem},
    )
    def get(self, request: Request) -> Response:
        """The people of this worker's screening days and recent visits, and those whom they must contact."""
        query = worklist_serializers.WorklistQuery.read(request.query_params.dict())
        worklist = worklist_of(self.device, with_names=query["names"])
        # Built by hand, since a serializer takes longer over 5,000 people than finding them does.
        people = [_person(self.device, entry) for entry in worklist.people]
        days = list(map(_day, worklist.days))
        response = Response({"expires_at": worklist.expires_at, "days": days, "people": people, "more": worklist.more})
        add_never_cache_headers(response)
        return response


def _day(day: ScreeningDay) -> dict[str, object]:
    hours = {"opens_at": day.opens_at, "closes_at": day.closes_at}
    return {"id": day.id, "date": day.date, "site": day.site_id, "site_name": day.site.name, **hours}


def _person(device: Device, entry: Entry) -> dict[str, object]:
    step = entry.person.next_step
    history = entry.history
    return {
        "id": entry.person.id,
        "code": entry.person.code,
        "aliases": entry.aliases,
        "details": None if entry.identity is None else _details(entry.identity),
        "day": entry.day,
        "must_contact": entry.must_contact,
        "step": _step(step),
        "last_result": entry.last_graded and _result(entry.last_graded),
        "retake": entry.retake and _retake(device, entry.retake, step),
        "history": {name: getattr(history, name) for name in ("is_retake", "treated_before", "explained_sight")},
        "visits": entry.own_visits,
    }


def _details(identity: Identity) -> dict[str, object]:
    return {
        **{name: identity.get(name) or "" for name in ("name", "reference", "village")},
        **{name: identity.get(name) or None for name in ("sex", "language", "diabetes", "diabetes_since")},
        "date_of_birth": identity.get("date_of_birth") or None,
        "phones": phones_of(identity),
        "age": age_from(identity, timezone.localdate()),
    }


def _step(step: NextStep) -> dict[str, object]:
    return {
        "kind": step.kind,
        "reason": step.departure or step.reason,
        "label": Happening(step.departure).label if step.departure else step.ground.label,
        "due_on": step.due_on,
        "provisional": step.provisional,
        "status": step.status,
        "appointment_on": step.appointment_on,
        "facility": facility_state(step.facility),
    }


def _result(visit: Visit) -> dict[str, object]:
    step = visit.step
    on = timezone.localdate(visit.captured_at)
    return {"on": on, "kind": step.kind, "reason": step.reason, "label": step.ground.label}


def _retake(device: Device, retake: Retake, step: NextStep) -> dict[str, object]:
    visit = retake.visit
    return {
        "visit": visit.id if visit and device.user_id in {visit.worker_id, step.owner_id} else None,
        "due_on": retake.decision.due_on,
        "eyes": [
            {"eye": each.eye, "why": each.why, "label": each.why.label, "fault": each.fault} for each in retake.eyes
        ],
    }
