from django.apps.registry import Apps
from django.db import migrations, models


def forget_terms(apps: Apps, _schema_editor: object) -> None:
    """Has the upgrade make everyone's terms again."""
    apps.get_model("people", "Person").objects.update(indexed=False)


class Migration(migrations.Migration):
    dependencies = [("people", "0008_rosters")]

    operations = [
        migrations.RemoveIndex("searchterm", "people_by_term"),
        migrations.AddField("searchterm", "signature", models.BigIntegerField(default=0)),
        migrations.AddIndex("searchterm", models.Index(fields=["term", "person", "signature"], name="people_by_term")),
        migrations.RunPython(forget_terms, migrations.RunPython.noop),
    ]
