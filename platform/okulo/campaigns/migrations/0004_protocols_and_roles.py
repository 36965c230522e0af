"""Adds versioned protocols, and the roles of grader, coordinator and hospital staff."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

ROLES = [
    ("field_worker", "Field worker"),
    ("grader", "Grader"),
    ("ophthalmologist", "Ophthalmologist"),
    ("coordinator", "Coordinator"),
    ("hospital_staff", "Hospital staff"),
    ("administrator", "Administrator"),
]
POLICIES = [
    ("single", "One reader"),
    ("double", "Two readers for abnormal cases and a tenth of normal ones, with arbitration"),
    ("triple", "Three readers, and a fourth where they disagree"),
]
PROTECT = django.db.models.deletion.PROTECT


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0003_grading_model"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]
    operations = [
        migrations.RenameField("campaign", "protocol", "reading_policy"),
        migrations.AlterField(
            "campaign",
            "reading_policy",
            models.CharField(choices=POLICIES, default="single", max_length=10, verbose_name="Readers for each case"),
        ),
        migrations.AddField("campaign", "protocol_version", models.PositiveIntegerField(default=1)),
        migrations.AlterField("membership", "role", models.CharField(choices=ROLES, max_length=20)),
        migrations.AlterField("invitation", "role", models.CharField(choices=ROLES, max_length=20)),
        migrations.AddField(
            "membership", "facility", models.ForeignKey("campaigns.facility", PROTECT, null=True, related_name="staff")
        ),
        migrations.CreateModel(
            "ProtocolVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("campaign", models.ForeignKey("campaigns.campaign", PROTECT, related_name="protocol_versions")),
                ("number", models.PositiveIntegerField()),
                ("preset", models.CharField(max_length=40)),
                ("scheme", models.CharField(max_length=20)),
                ("rules", models.JSONField()),
                ("author", models.ForeignKey(settings.AUTH_USER_MODEL, PROTECT, null=True, related_name="+")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("campaign", "number"), name="one_protocol_a_version")]
            },
        ),
    ]
