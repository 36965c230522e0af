"""Takes over jobs, results and installed models from the screening app."""

from django.db import migrations

from okulo.common.moved_models import MoveModel


class Migration(migrations.Migration):
    initial = False
    dependencies = [("screening", "0006_sent_files")]
    operations = [
        MoveModel("Job", "screening"),
        MoveModel("Result", "screening"),
        MoveModel("LesionMap", "screening"),
        MoveModel("InstalledModel", "screening"),
        MoveModel("TrialResult", "screening"),
        MoveModel("Heartbeat", "screening"),
    ]
