from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0007_staff_tokens"),
        ("analysis", "0003_model_changes"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="campaign",
            name="previous_model",
        ),
        migrations.RemoveField(
            model_name="campaign",
            name="previous_threshold",
        ),
    ]
