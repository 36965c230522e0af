from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F


def date_sent_notices(apps: Apps, _editor: object) -> None:
    """A sent notice's `due_at` is when it would have been tried next, which is usually a minute after it left."""
    apps.get_model("referrals", "Notice").objects.filter(delivery="sent").update(sent_at=F("due_at"), is_current=False)


class Migration(migrations.Migration):
    dependencies = [("referrals", "0010_letters_and_gateways")]

    operations = [migrations.RunPython(date_sent_notices)]
