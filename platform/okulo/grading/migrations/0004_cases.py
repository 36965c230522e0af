"""Gives each visit a case, which takes over the columns that say where its reading stands."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import okulo.clinical.consensus

PRIORITIES = [(0, "Urgent"), (1, "Likely referable"), (2, "Needs a look"), (3, "Standard")]
CLEARANCES = [("cleared", "Cleared"), ("spot_check", "Spot Check"), ("unsuitable", "Unsuitable")]
COPY_VISITS = """
    INSERT INTO grading_case (
        visit_id, campaign_id, captured_at, revision, priority, reader_priority, doubtful,
        sort_key, ready_at, unread, awaited_read, clearance, revisions_by_sides
    )
    SELECT
        id, campaign_id, captured_at, revision, priority,
        CASE WHEN unread AND turn <> 'first' THEN priority ELSE 3 END, doubtful,
        place, ready_at, unread, turn, clearance, '{}'
    FROM screening_visit
"""


def mark_clearances(apps: Apps, _schema_editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("grading", "Reading").objects.filter(reader=None).update(by_doctor=False)


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0003_reading_protocol"),
        ("screening", "0006_sent_files"),
        ("campaigns", "0006_no_referral_table"),
    ]
    operations = [
        migrations.CreateModel(
            "Case",
            [
                (
                    "visit",
                    models.OneToOneField(
                        "screening.visit", models.CASCADE, primary_key=True, related_name="case", serialize=False
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey("campaigns.campaign", models.PROTECT, db_index=False, related_name="cases"),
                ),
                ("captured_at", models.DateTimeField()),
                ("revision", models.PositiveIntegerField(default=0)),
                ("priority", models.PositiveSmallIntegerField(choices=PRIORITIES, default=2)),
                ("reader_priority", models.PositiveSmallIntegerField(choices=PRIORITIES, default=3)),
                ("doubtful", models.BooleanField(default=False)),
                ("sort_key", models.DateTimeField()),
                ("ready_at", models.DateTimeField()),
                ("unread", models.BooleanField(default=True)),
                (
                    "awaited_read",
                    models.CharField(
                        choices=okulo.clinical.consensus.AwaitedRead.choices, default="first", max_length=12
                    ),
                ),
                ("clearance", models.CharField(choices=CLEARANCES, default="", max_length=10)),
                ("revisions_by_sides", models.JSONField(default=dict)),
            ],
        ),
        migrations.RenameField("reading", "part", "type"),
        migrations.RunSQL(COPY_VISITS),
        migrations.RunPython(mark_clearances),
    ]
