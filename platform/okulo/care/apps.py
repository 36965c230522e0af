"""Names this app to Django, and has it follow every change to a person's record."""

from django.apps import AppConfig

from okulo.people.signals import record_changed


class CareConfig(AppConfig):
    name = "okulo.care"
    # Stored databases and backups know its tables and migrations by this label.
    label = "referrals"

    def ready(self) -> None:
        from okulo.care import planning, telling  # noqa: PLC0415 - models can be imported only now
        from okulo.screening.signals import bookings_changed  # noqa: PLC0415

        record_changed.connect(planning.on_record_changed)
        bookings_changed.connect(telling.on_bookings_changed)
