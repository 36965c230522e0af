"""Turns each referral table that a campaign has used into a protocol, in months, so that its due dates stand.

The campaign then goes on under a further version, with the same table in days.
"""

from typing import Any

from django.db import migrations
from django.db.models import Q

LOW_RESOURCE = {
    "none": ("recall", 12),
    "mild": ("recall", 12),
    "moderate": ("refer", 6),
    "severe": ("refer", 3),
    "proliferative": ("urgent", 1),
    "oedema": ("refer", 3),
    "centre_oedema": ("urgent", 1),
    "new_vessels": ("urgent", 1),
    "other": ("refer", 3),
    "ungradable": ("retake", 1),
    "still_unclear": ("refer", 3),
    "incomplete": ("retake", 1),
    "return": ("recall", 12),
}
TABLES = {
    "ico-2017-low": LOW_RESOURCE,
    "ico-2017-high": LOW_RESOURCE | {"mild": ("recall", 6), "moderate": ("refer", 3)},
}
DAYS = {1: 30, 3: 90, 6: 180, 12: 365}
# Under either table, an eye that could not be seen brought a referral forward to three months.
HAS_UNSEEN_EYE = Q(eyes__gradable=False) | Q(visit__skipped_eyes__icontains="no_view")
# The decisions that a reading could have had under only one of the tables.
ONLY_UNDER = {
    "ico-2017-low": Q(reason="mild", months=12) | Q(reason="moderate", months=6),
    "ico-2017-high": Q(reason="mild", months=6) | Q(reason="moderate", months=3) & ~HAS_UNSEEN_EYE,
}


def add_version(campaign: Any, table: str, *, in_days: bool) -> int:
    rules = {
        reason: {"kind": kind, "days": DAYS[months] if in_days else 0, "months": 0 if in_days else months}
        for reason, (kind, months) in TABLES[table].items()
    }
    number: int = campaign.protocol_versions.count() + 1
    campaign.protocol_versions.create(number=number, preset=table, scheme="icdr", rules=rules)
    return number


def add_protocols(apps: Any, _editor: object) -> None:
    for campaign in apps.get_model("campaigns", "Campaign").objects.all():
        own_table = campaign.referral_table
        [other_table] = TABLES.keys() - {own_table}
        readings = apps.get_model("grading", "Reading").objects.filter(visit__campaign=campaign)
        # A follow-up named the table under which it was made, but a later read of its visit may have used the other.
        follow_ups = campaign.follow_ups.filter(table=other_table).exclude(reason="return")
        under_other = Q(visit__in=follow_ups.values("visit")) & ~ONLY_UNDER[own_table] | ONLY_UNDER[other_table]
        if readings.filter(under_other).exists():
            add_version(campaign, other_table, in_days=False)
            version = add_version(campaign, own_table, in_days=False)
            readings.exclude(id__in=readings.filter(under_other).values("id")).update(protocol_version=version)
        else:
            add_version(campaign, own_table, in_days=False)
        campaign.protocol_version = add_version(campaign, own_table, in_days=True)
        campaign.save(update_fields=["protocol_version"])


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0004_protocols_and_roles"),
        ("grading", "0003_reading_protocol"),
        ("referrals", "0002_referrals_by_status"),
    ]
    operations = [migrations.RunPython(add_protocols)]
