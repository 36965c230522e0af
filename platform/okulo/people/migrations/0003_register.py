"""Takes over the register from the screening app."""

from django.db import migrations

from okulo.common.moved_models import MoveModel


class Migration(migrations.Migration):
    dependencies = [("people", "0002_withdrawals_and_sent_files"), ("screening", "0005_plain_names")]
    operations = [
        MoveModel("Person", "screening"),
        MoveModel("Duplicate", "screening"),
        migrations.RenameField("withdrawal", "participant", "person"),
    ]
