"""Keeps the store in S3. Needs the `s3` extra."""

from typing import Any

from botocore.config import Config
from django.conf import settings
from storages.backends.s3 import S3Storage

ATTEMPTS = 2


class PromptStorage(S3Storage):  # type: ignore[misc]
    """Gives up on a silent store well within a job's time, or the outage would be held against the image."""

    def __init__(self, **options: Any) -> None:  # noqa: ANN401
        seconds = settings.JOB_SECONDS / 6
        config = Config(connect_timeout=seconds, read_timeout=seconds, retries={"total_max_attempts": ATTEMPTS})
        super().__init__(client_config=config, **options)
