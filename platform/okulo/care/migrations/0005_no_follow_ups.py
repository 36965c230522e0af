"""Drops the tables that followed a visit, now that their contents follow the person."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("referrals", "0004_carry_over")]
    operations = [
        migrations.DeleteModel("VisitNotice"),
        migrations.DeleteModel("Step"),
        migrations.DeleteModel("FollowUp"),
    ]
