"""Drops the columns that each visit's case has taken over."""

from django.db import migrations

INDEXES = ("place", "campaign", "priority", "turn", "age", "readiness")
COLUMNS = ("clearance", "doubtful", "place", "priority", "ready_at", "revision", "turn", "unread")


class Migration(migrations.Migration):
    dependencies = [("screening", "0006_sent_files"), ("grading", "0004_cases")]
    operations = [
        *(migrations.RemoveIndex("visit", f"queue_by_{name}") for name in INDEXES),
        *(migrations.RemoveField("visit", name) for name in COLUMNS),
    ]
