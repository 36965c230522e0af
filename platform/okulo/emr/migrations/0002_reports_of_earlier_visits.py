"""Gives each stored visit its report, dated by its final grade."""

from django.db import migrations

FILL = """
INSERT INTO emr_report (id, campaign_id, person_id, status, version, digest, eyes, captured_at, updated_at)
SELECT visit.id, visit.campaign_id, visit.person_id,
  CASE WHEN reading.id IS NULL THEN 'registered' WHEN reading.amends_id IS NULL THEN 'final' ELSE 'amended' END,
  CASE WHEN reading.id IS NULL THEN 0 ELSE 1 END,
  '', '[]', visit.captured_at, COALESCE(reading.created_at, visit.captured_at)
FROM screening_visit visit
JOIN grading_case ON grading_case.visit_id = visit.id
LEFT JOIN grading_finalgrade grade ON grade.visit_id = visit.id AND grade.latest AND NOT grading_case.unread
LEFT JOIN grading_reading reading ON reading.id = grade.reading_id
WHERE NOT visit.erased
"""


class Migration(migrations.Migration):
    dependencies = [
        ("emr", "0001_initial"),
        ("grading", "0006_scores_of_final_grades"),
        ("screening", "0013_visit_moved_at"),
    ]

    operations = [migrations.RunSQL([FILL], migrations.RunSQL.noop)]
