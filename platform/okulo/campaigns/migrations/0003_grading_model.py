"""Calls a network a model, since a grader is a person."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0002_invitations_and_claims")]
    operations = [
        migrations.RenameField("campaign", "grader", "grading_model"),
        migrations.RenameField("campaign", "previous_grader", "previous_model"),
    ]
