import datetime

from django.apps.registry import Apps
from django.db import migrations, models


def number_keys(apps: Apps, _schema_editor: object) -> None:
    keys = apps.get_model("vault", "SealingKey").objects
    for number, identifier in enumerate(keys.order_by("created_at").values_list("id", flat=True), 1):
        keys.filter(id=identifier).update(number=number)


class Migration(migrations.Migration):
    dependencies = [
        ("vault", "0002_doomed_file_due_at"),
    ]

    operations = [
        migrations.CreateModel(
            name="ClockCorrection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("shift", models.DurationField()),
                ("last_trusted_event", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="ClockState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seen_at", models.DateTimeField()),
                ("last_event", models.PositiveBigIntegerField()),
                ("offset", models.DurationField(default=datetime.timedelta)),
                ("jumped_from", models.DateTimeField(null=True)),
                ("jumped_to", models.DateTimeField(null=True)),
                ("earliest_shown", models.DateTimeField(null=True)),
                ("last_trusted_event", models.PositiveBigIntegerField(default=0)),
                ("returned_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="sealingkey",
            name="digest_fingerprint",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="sealingkey",
            name="number",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunPython(number_keys, migrations.RunPython.noop),
    ]
