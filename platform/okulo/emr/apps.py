"""Names this app to Django, and has each visit's report follow the person's record."""

from django.apps import AppConfig


class EmrConfig(AppConfig):
    name = "okulo.emr"

    def ready(self) -> None:
        from okulo.care.signals import steps_refreshed  # noqa: PLC0415 - models can be imported only now
        from okulo.emr import reports  # noqa: PLC0415

        steps_refreshed.connect(reports.on_steps_refreshed)
