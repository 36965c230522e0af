"""Drops the referral table, whose place the protocols have taken."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0005_first_protocols")]
    operations = [migrations.RemoveField("campaign", "referral_table")]
