"""Renames the list of files that are to be deleted."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("vault", "0003_key_order_and_clock")]
    operations = [
        migrations.RenameModel("DoomedFile", "PendingDeletion"),
    ]
