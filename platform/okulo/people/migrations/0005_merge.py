"""Keeps what each merge changed, so that it can be undone."""

import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0004_index_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="Merge",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kept",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="merges", to="people.person"
                    ),
                ),
                (
                    "alias",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="people.person"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("brought", models.JSONField()),
                ("had", models.JSONField()),
                ("kept_was_invited", models.BooleanField()),
                ("sealed_identities", models.BinaryField(null=True)),
            ],
        ),
    ]
