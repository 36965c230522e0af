"""Names this app to Django, and has bookings follow the visits that arrive."""

from django.apps import AppConfig


class RecallConfig(AppConfig):
    name = "okulo.recall"

    def ready(self) -> None:
        from okulo.recall import attendance  # noqa: PLC0415 - models can be imported only now
        from okulo.screening.signals import visit_opened  # noqa: PLC0415

        visit_opened.connect(attendance.on_visit_opened)
