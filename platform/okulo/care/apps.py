"""Names this app to Django."""

from django.apps import AppConfig


class CareConfig(AppConfig):
    name = "okulo.care"
    # Stored databases and backups know its tables and migrations by this label.
    label = "referrals"
