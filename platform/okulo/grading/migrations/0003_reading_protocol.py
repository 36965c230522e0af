"""Notes on each reading its protocol, and whether a doctor made it. Every earlier reader was one."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("grading", "0002_closed_pages")]
    operations = [
        migrations.AddField("reading", "protocol_version", models.PositiveIntegerField(default=1)),
        migrations.AddField("reading", "by_doctor", models.BooleanField(default=True)),
    ]
