from django.db import migrations


def drop_old_overviews(apps, _schema_editor):
    apps.get_model("reporting", "Snapshot").objects.filter(report="overview").delete()


class Migration(migrations.Migration):
    dependencies = [("reporting", "0001_initial")]

    operations = [migrations.RunPython(drop_old_overviews, migrations.RunPython.noop)]
