"""Indexes the queue of cases, and drops from readings the decision that the protocol now gives."""

from django.db import migrations, models

from okulo.clinical.findings import Oedema, Scan, Stage

READING_TYPES = [
    ("read", "Reader"),
    ("second_look", "Second look"),
    ("adjudication", "Adjudicator"),
    ("clearance", "Cleared by the model"),
]
INDEXES = {
    "sort_key": ["sort_key", "visit"],
    "campaign": ["campaign", "sort_key", "visit"],
    "priority": ["priority", "sort_key", "visit"],
    "awaited_read": ["awaited_read", "sort_key", "visit"],
    "age": ["campaign", "captured_at"],
    "readiness": ["ready_at"],
}
GRADES = ("eyegrade", "testanswer")


class Migration(migrations.Migration):
    dependencies = [("grading", "0004_cases")]
    operations = [
        *(migrations.RemoveField("reading", name) for name in ("kind", "months", "reason")),
        migrations.AlterField("reading", "type", models.CharField(choices=READING_TYPES, max_length=12)),
        *(
            migrations.AlterField(model, "oedema", models.CharField(choices=Oedema.choices, default="", max_length=10))
            for model in GRADES
        ),
        *(
            migrations.AlterField(model, "scan", models.CharField(choices=Scan.choices, default="", max_length=12))
            for model in GRADES
        ),
        *(
            migrations.AlterField(model, "stage", models.PositiveSmallIntegerField(choices=Stage.choices, null=True))
            for model in (*GRADES, "finalgrade")
        ),
        *(
            migrations.AddIndex(
                "case", models.Index(fields=columns, condition=models.Q(unread=True), name=f"cases_by_{name}")
            )
            for name, columns in INDEXES.items()
        ),
        migrations.AddIndex(
            "reading", models.Index(fields=["visit", "reader", "revision"], name="readings_by_visit_and_reader")
        ),
    ]
