"""Gives models and columns the field's own words."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("screening", "0004_cover_stray_pictures"),
        ("people", "0002_withdrawals_and_sent_files"),
        ("grading", "0002_closed_pages"),
        ("referrals", "0002_referrals_by_status"),
        ("reporting", "0001_initial"),
    ]
    operations = [
        migrations.RenameModel("Participant", "Person"),
        migrations.RenameModel("InstalledGrader", "InstalledModel"),
        migrations.RenameModel("Pulse", "Heartbeat"),
        migrations.RenameField("visit", "participant", "person"),
        migrations.RenameField("job", "grader", "grading_model"),
        migrations.RemoveConstraint("trialresult", "tried_once"),
        migrations.RenameField("trialresult", "grader", "grading_model"),
    ]
