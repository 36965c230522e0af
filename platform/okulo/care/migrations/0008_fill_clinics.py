from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce


def fill_clinics(apps: Any, _editor: object) -> None:
    people = apps.get_model("people", "Person").objects.filter(id=OuterRef("person"))
    visits = apps.get_model("screening", "Visit").objects.filter(
        person=OuterRef("person"), site__isnull=False, erased=False
    )
    last_site = Subquery(visits.order_by("-captured_at").values("site")[:1])
    apps.get_model("referrals", "NextStep").objects.update(
        clinic=Coalesce(Subquery(people.values("home_clinic")), last_site)
    )


class Migration(migrations.Migration):
    dependencies = (("referrals", "0007_clinics"),)

    operations = (migrations.RunPython(fill_clinics, migrations.RunPython.noop),)
