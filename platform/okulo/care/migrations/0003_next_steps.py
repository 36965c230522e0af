"""Adds the tables that follow a person, beside those that followed a visit."""

import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import okulo.clinical.next_step
import okulo.clinical.progress
import okulo.clinical.record
import okulo.clinical.schemes
import okulo.clinical.steps


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0005_first_protocols"),
        ("people", "0004_index_names"),
        ("referrals", "0002_referrals_by_status"),
        ("screening", "0006_sent_files"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="notice",
            name="referrals_n_deliver_f990e2_idx",
        ),
        migrations.RenameModel(
            old_name="Notice",
            new_name="VisitNotice",
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="facts", to="people.person"
                    ),
                ),
                ("what", models.CharField(choices=okulo.clinical.record.Happening.choices, max_length=20)),
                ("at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("by_doctor", models.BooleanField(default=False)),
                ("day", models.DateField(null=True)),
                ("chosen_kind", models.CharField(choices=okulo.clinical.steps.Kind.choices, default="", max_length=16)),
                (
                    "chosen_reason",
                    models.CharField(choices=okulo.clinical.schemes.reason_choices, default="", max_length=30),
                ),
                (
                    "facility",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="campaigns.facility",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("acuities", models.JSONField(default=dict)),
                ("detail", models.CharField(default="", max_length=300)),
                ("sealed_note", models.BinaryField(null=True)),
                ("retracted_at", models.DateTimeField(null=True)),
                (
                    "retracted_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("sealed_retraction", models.BinaryField(null=True)),
            ],
            options={
                "ordering": ("at",),
            },
        ),
        migrations.CreateModel(
            name="NextStep",
            fields=[
                ("kind", models.CharField(choices=okulo.clinical.steps.Kind.choices, max_length=16)),
                ("reason", models.CharField(choices=okulo.clinical.schemes.reason_choices, max_length=30)),
                ("due_on", models.DateField(null=True)),
                ("protocol_version", models.PositiveIntegerField(default=1)),
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="next_step",
                        serialize=False,
                        to="people.person",
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="next_steps",
                        to="campaigns.campaign",
                    ),
                ),
                (
                    "visit",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="screening.visit"
                    ),
                ),
                ("provisional", models.BooleanField(default=False)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "departure",
                    models.CharField(choices=okulo.clinical.record.Happening.choices, default="", max_length=20),
                ),
                (
                    "status",
                    models.CharField(choices=okulo.clinical.progress.Status.choices, default="created", max_length=10),
                ),
                (
                    "facility",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="campaigns.facility",
                    ),
                ),
                ("appointment_on", models.DateField(null=True)),
                ("lost_booking", models.BooleanField(default=False)),
                ("failed_attempts", models.PositiveSmallIntegerField(default=0)),
                ("try_again_on", models.DateField(null=True)),
                ("awaits_sign_off", models.BooleanField(default=False)),
                (
                    "review",
                    models.CharField(
                        choices=[
                            ("upgrade", "The new rules call for more than the old ones did"),
                            ("seen_after_death", "Photographed after a recorded death"),
                        ],
                        default="",
                        max_length=20,
                    ),
                ),
                ("patient_told", models.BooleanField(default=False)),
                (
                    "facility_told",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="campaigns.facility",
                    ),
                ),
                ("reminded", models.BooleanField(default=False)),
                ("carried_over", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["kind", "due_on", "person"], name="steps_by_kind"),
                    models.Index(
                        condition=models.Q(("kind__in", ["urgent", "refer"])),
                        fields=["due_on", "person"],
                        name="steps_referred",
                    ),
                    models.Index(
                        condition=models.Q(("status", "set_aside")), fields=["due_on", "person"], name="steps_set_aside"
                    ),
                    models.Index(
                        condition=models.Q(
                            models.Q(("review", ""), _negated=True), ("awaits_sign_off", True), _connector="OR"
                        ),
                        fields=["due_on", "person"],
                        name="steps_for_a_doctor",
                    ),
                    models.Index(
                        condition=models.Q(("provisional", True)), fields=["due_on", "person"], name="steps_provisional"
                    ),
                    models.Index(
                        condition=models.Q(("kind", "recall"), ("reminded", False)),
                        fields=["due_on", "person"],
                        name="steps_unreminded",
                    ),
                    models.Index(
                        condition=models.Q(("carried_over", True)),
                        fields=["due_on", "person"],
                        name="steps_carried_over",
                    ),
                    models.Index(
                        condition=models.Q(("kind__in", ["urgent", "refer"])),
                        fields=["status", "due_on", "person"],
                        name="steps_by_status",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("kind", "none"),
                            models.Q(("due_on__isnull", False), ("owner__isnull", False)),
                            _connector="OR",
                        ),
                        name="step_has_a_date_and_an_owner",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StepChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=okulo.clinical.steps.Kind.choices, max_length=16)),
                ("reason", models.CharField(choices=okulo.clinical.schemes.reason_choices, max_length=30)),
                ("due_on", models.DateField(null=True)),
                ("protocol_version", models.PositiveIntegerField(default=1)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="step_changes", to="people.person"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="VisitStep",
            fields=[
                ("kind", models.CharField(choices=okulo.clinical.steps.Kind.choices, max_length=16)),
                ("reason", models.CharField(choices=okulo.clinical.schemes.reason_choices, max_length=30)),
                ("due_on", models.DateField(null=True)),
                ("protocol_version", models.PositiveIntegerField(default=1)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="visit_steps", to="campaigns.campaign"
                    ),
                ),
                (
                    "visit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="step", to="screening.visit"
                    ),
                ),
                (
                    "facility",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="campaigns.facility",
                    ),
                ),
                (
                    "status",
                    models.CharField(choices=okulo.clinical.progress.Status.choices, default="created", max_length=10),
                ),
                ("appointment_on", models.DateField(null=True)),
                (
                    "outcome",
                    models.CharField(choices=okulo.clinical.next_step.Outcome.choices, default="", max_length=20),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("message", models.UUIDField(db_index=True, default=uuid.uuid4)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notices", to="people.person"
                    ),
                ),
                (
                    "facility",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="campaigns.facility",
                    ),
                ),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("result", "Result ready"),
                            ("result_changed", "Result changed"),
                            ("appointment", "Appointment"),
                            ("cancelled", "Appointment cancelled"),
                            ("missed", "Missed appointment"),
                            ("reminder", "Screening due"),
                            ("referral", "Referral, to the facility"),
                            ("referral_changed", "Changed referral, to the facility"),
                            ("withdrawal", "Withdrawn referral, to the facility"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "channel",
                    models.CharField(choices=[("sms", "SMS"), ("email", "Email"), ("hand", "By hand")], max_length=5),
                ),
                ("must_arrive", models.BooleanField(default=False)),
                (
                    "delivery",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("no_address", "No address"),
                            ("outdated", "No longer needed"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["delivery", "due_at"], name="referrals_n_deliver_f990e2_idx"),
                    models.Index(fields=["must_arrive", "delivery"], name="referrals_n_must_ar_c8f9c3_idx"),
                ],
            },
        ),
    ]
