"""Sends a result as JSON, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import json
import secrets
from http import HTTPStatus
from uuid import UUID, uuid4

import httpx
from django.conf import settings
from django.utils import timezone, translation

from okulo.common import outbound
from okulo.emr import messages
from okulo.emr.messages import Message, UnansweredError
from okulo.emr.models import Endpoint
from okulo.emr.results import Result
from okulo.grading.models import EyeGrade

SECRET_PREFIX = "whsec_"  # noqa: S105 - only its start


def make_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def send(endpoint: Endpoint, message: Message) -> None:
    event = {"type": f"result.{message.heading.event}", "timestamp": message.issued_at.isoformat()}
    _post(endpoint, message.id, event | {"data": _describe(message)})


def send_test(endpoint: Endpoint) -> None:
    _post(endpoint, uuid4(), {"type": "test", "timestamp": timezone.now().isoformat(), "data": {}})


@translation.override("en")
def _describe(message: Message) -> dict[str, object]:
    patient = message.heading.patient
    return {
        "campaign": message.campaign.id,
        "report": message.report_id,
        "version": message.heading.version,
        "patient": {"id": patient.id, "code": patient.code, "reference": patient.reference or None},
        "date": timezone.localdate(message.captured_at),
        "conclusion": message.conclusion,
        **(_describe_result(message.result) if message.result else {}),
    }


def _describe_result(result: Result) -> dict[str, object]:
    step = result.step
    return {
        "url": f"{settings.OWN_URL}/fhir/DiagnosticReport/{result.visit.id}",
        "orders": [number for _system, number in (order.identifier for order in result.orders) if number],
        "eyes": {eye: _describe_eye(grade) for eye, grade in result.grades.items()},
        "led_to": step and {"kind": step.kind, "rule": step.reason, "due_on": step.due_on},
    }


def _describe_eye(grade: EyeGrade) -> dict[str, object]:
    return {
        "gradable": grade.gradable,
        "stage": grade.stage,
        "grade": grade.stage_label or None,
        "oedema": grade.oedema or None,
        "scan": grade.scan or None,
        "laser": grade.laser,
        "others": grade.others,
    }


def _post(endpoint: Endpoint, message_id: UUID, event: object) -> None:
    body = json.dumps(event, default=str).encode()
    now = int(timezone.now().timestamp())
    key = base64.b64decode(endpoint.secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": str(message_id),
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    request = httpx.Request("POST", endpoint.url, headers=headers, content=body)
    try:
        answer = outbound.send_guarded(request, settings.GATEWAY_NETWORKS)
    except (OSError, httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise messages.unreachable(error) from None
    except httpx.HTTPError:
        raise messages.unanswered() from None
    if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        # A proxy may answer so after the receiver has filed it.
        raise UnansweredError(str(messages.refused(f"HTTP {answer.status}")))
    if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise messages.refused(f"HTTP {answer.status}")
