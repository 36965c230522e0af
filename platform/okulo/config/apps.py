"""What each new database connection is told beyond its settings, and when the time zone is looked up."""

from django.apps import AppConfig
from django.core.signals import request_started
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


def turn_off_jit(connection: BaseDatabaseWrapper, **_signal: object) -> None:
    """Stops PostgreSQL compiling our queries, which takes longer than running them.

    It is a statement because connection poolers refuse it as a start-up option.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")


class Config(AppConfig):
    name = "okulo.config"

    def ready(self) -> None:
        from okulo.campaigns.time_zone import follow_time_zone  # noqa: PLC0415 - it imports models

        connection_created.connect(turn_off_jit)
        follow_time_zone()
        request_started.connect(lambda **_signal: follow_time_zone(), weak=False)
