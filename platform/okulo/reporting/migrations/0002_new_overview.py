from django.apps.registry import Apps
from django.db import migrations


def drop_old_overviews(apps: Apps, _schema_editor: object) -> None:
    apps.get_model("reporting", "Snapshot").objects.filter(report="overview").delete()


class Migration(migrations.Migration):
    dependencies = [("reporting", "0001_initial")]

    operations = [migrations.RunPython(drop_old_overviews, migrations.RunPython.noop)]
