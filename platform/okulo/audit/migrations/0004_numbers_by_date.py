"""Puts each event's number in the index of dates."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_callable_actions")]
    operations = [
        migrations.AddIndex("event", models.Index(fields=["at", "number"], name="audit_numbers_by_date")),
        # By hand, because on SQLite Django would copy the table, and the copy would lack the append-only triggers.
        migrations.RunSQL(
            "DROP INDEX audit_event_at_51e4e402",
            "CREATE INDEX audit_event_at_51e4e402 ON audit_event (at)",
            state_operations=[migrations.AlterField("event", "at", models.DateTimeField())],
        ),
    ]
