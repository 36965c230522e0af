"""Adds staff tokens, and the facility of an invitation to hospital staff."""

import uuid

from django.conf import settings
from django.db import migrations, models

USER = settings.AUTH_USER_MODEL


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0006_no_referral_table"), migrations.swappable_dependency(USER)]
    operations = [
        migrations.AddField(
            "invitation",
            "facility",
            models.ForeignKey("campaigns.facility", models.CASCADE, null=True, related_name="+"),
        ),
        migrations.AlterField(
            "campaign", "coordinator", models.ForeignKey(USER, models.PROTECT, verbose_name="Owner of next steps")
        ),
        migrations.CreateModel(
            "StaffToken",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=80)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("last_seen_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("scopes", models.JSONField()),
                ("campaign", models.ForeignKey("campaigns.campaign", models.PROTECT, related_name="staff_tokens")),
                ("user", models.ForeignKey(USER, models.PROTECT, related_name="staff_tokens")),
                ("issued_by", models.ForeignKey(USER, models.PROTECT, related_name="+")),
            ],
            options={"abstract": False},
        ),
    ]
