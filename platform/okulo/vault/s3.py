"""Reaches S3 stores, and keeps the image store in one."""

import os
from typing import Any

from botocore.config import Config
from django.conf import settings
from storages.backends.s3 import S3Storage

ATTEMPTS = 2


def client_config(timeout_seconds: float, region: str = "") -> Config:
    """Gives the settings that every S3 client of ours uses, which suit other makers' stores as well as Amazon's."""
    return Config(
        # Amazon's other tools read AWS_REGION. Left to itself, botocore reads only AWS_DEFAULT_REGION.
        region_name=region or os.environ.get("AWS_REGION") or None,
        # Many stores refuse the newer checksums. All that we store is sealed, so damage is found on opening it.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=timeout_seconds,
        read_timeout=timeout_seconds,
        retries={"total_max_attempts": ATTEMPTS},
    )


class PromptStorage(S3Storage):  # type: ignore[misc]
    """Gives up on a silent store well within a job's time, or the outage would be held against the image."""

    def __init__(self, **options: Any) -> None:  # noqa: ANN401
        super().__init__(client_config=client_config(settings.JOB_SECONDS / 6), **options)
