"""Gives each campaign a history of its models, starting from the one step back that it kept."""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def start_histories(apps: Any, _editor: object) -> None:
    for campaign in apps.get_model("campaigns", "Campaign").objects.exclude(previous_model=""):
        campaign.model_changes.create(grading_model=campaign.previous_model, threshold=campaign.previous_threshold)
        campaign.model_changes.create(grading_model=campaign.grading_model, threshold=campaign.refer_threshold)


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0002_index_names"),
        ("campaigns", "0007_staff_tokens"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("grading_model", models.CharField(max_length=120)),
                ("threshold", models.FloatField(null=True)),
                ("is_roll_back", models.BooleanField(default=False)),
                ("made_at", models.DateTimeField(null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="model_changes",
                        to="campaigns.campaign",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.RunPython(start_histories),
    ]
