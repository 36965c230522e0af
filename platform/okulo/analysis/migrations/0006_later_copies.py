from django.apps.registry import Apps
from django.db import migrations, models


def make_room_for_copies(apps: Apps, _schema_editor: object) -> None:
    apps.get_model("analysis", "Job").objects.filter(lane__gte=3).update(lane=models.F("lane") + 1)


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0005_calibration_from_a_study"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="retina",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="job",
            name="lane",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Live"),
                    (1, "Live Lesions"),
                    (2, "Bulk"),
                    (3, "Copies"),
                    (4, "Bulk Lesions"),
                    (5, "Trial"),
                ]
            ),
        ),
        migrations.RunPython(make_room_for_copies),
    ]
