"""Covers the pictures already stored in which the model saw no retina."""

from typing import Any

from django.db import migrations


def cover(apps: Any, _editor: object) -> None:
    captures = apps.get_model("screening", "Capture").objects
    captures.filter(result__summary__modality="other").exclude(image="").update(covered=True)


class Migration(migrations.Migration):
    dependencies = [("screening", "0003_originals_and_damage")]
    operations = [migrations.RunPython(cover, migrations.RunPython.noop)]
