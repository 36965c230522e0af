"""Takes over the note of who sent each file."""

from django.db import migrations

from okulo.common.moved_models import MoveModel


class Migration(migrations.Migration):
    dependencies = [("screening", "0005_plain_names"), ("people", "0003_register")]
    operations = [
        MoveModel("SentFile", "people"),
    ]
