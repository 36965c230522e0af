"""Answers monitoring systems. No answer says anything of a patient."""

import hmac
from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from okulo.reporting.health import measure_health
from okulo.vault import store
from okulo.vault.keys import KeysMissingError, current_public_key

PROBE = "probe"


@login_not_required
def health(_request: HttpRequest) -> HttpResponse:
    """Says whether uploads can be taken.

    Uploads need the database and a key. They don't need the broker or a worker.
    """
    try:
        current_public_key()
    except DatabaseError:
        return JsonResponse({"status": "unavailable", "cause": "database"}, status=503)
    except KeysMissingError:
        return JsonResponse({"status": "unavailable", "cause": "keys"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
def readiness(_request: HttpRequest) -> HttpResponse:
    """Says whether an upload would now get its result."""
    try:
        failing = sorted(measure_health().problems & {"workers", "housekeeping"})
        store.put(PROBE, b"")
    except DatabaseError:
        failing = ["database"]
    except KeysMissingError:
        failing = ["keys"]
    except OSError:
        failing = ["store"]
    return JsonResponse({"failing": failing}, status=503 if failing else 200)


class Gauges(Collector):
    """Reads Prometheus gauges from the database on each scrape, so any web process answers for the installation."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        state = measure_health()
        silences = {name: abs(now - at).total_seconds() for name, at in state.heartbeats.items()}
        for name, meaning, label, values in (
            ("jobs_waiting", "Jobs not yet done.", "lane", state.backlog),
            ("stage_seconds", "Median time in each stage, over the last 200 results.", "stage", state.seconds_by_stage),
            ("silence_seconds", "Time since each kind of process was heard from.", "process", silences),
        ):
            family = GaugeMetricFamily(f"okulo_{name}", meaning, labels=[label])
            for key, value in values.items():
                family.add_metric([key], value)
            yield family
        oldest = (now - (state.oldest_job or now)).total_seconds()
        yield GaugeMetricFamily("okulo_oldest_job_seconds", "How long the oldest unanalysed image has waited.", oldest)
        yield GaugeMetricFamily("okulo_disk_free_bytes", "Free space in the data folder.", state.free_bytes)
        backup = state.last_backup.timestamp() if state.last_backup else 0
        yield GaugeMetricFamily("okulo_last_backup_timestamp_seconds", "When the last good backup was made.", backup)
        yield GaugeMetricFamily("okulo_notices_retrying", "Notices that have failed twice.", state.notices_retrying)
        for name, meaning, count in (
            ("damaged_images", "Captures with a stored file that is missing or damaged.", state.damaged_images),
            (
                "last_backup_incomplete",
                "1 if files were missing or damaged at the last backup.",
                state.backup_incomplete,
            ),
            ("backup_failing", "1 if the last backup, or its test, failed.", state.backup_failure is not None),
            ("keys_unprotected", "1 while whoever has the data folder can read its keys.", not state.key_protection),
            ("keys_missing", "Key files that are gone, or are another installation's.", len(state.missing_keys)),
            ("clock_in_doubt", "1 while the clock has jumped and is unconfirmed.", "clock" in state.problems),
        ):
            yield GaugeMetricFamily(f"okulo_{name}", meaning, int(count))


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    given = request.headers.get("Authorization", "").encode()
    if not settings.METRICS_TOKEN or not hmac.compare_digest(given, f"Bearer {settings.METRICS_TOKEN}".encode()):
        return HttpResponse("Send the server's OKULO_METRICS_TOKEN as a bearer token.\n", "text/plain", status=401)
    return HttpResponse(generate_latest(Gauges()), CONTENT_TYPE_LATEST)
