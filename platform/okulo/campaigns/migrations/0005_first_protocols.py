"""Turns each referral table that a campaign has used into a protocol, in months, so that its due dates stand.

The campaign then goes on under a further version, with the same table in days.
"""

from typing import Any

from django.db import migrations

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


def add_version(campaign: Any, table: str, *, in_days: bool) -> int:
    rules = {
        reason: {"kind": kind, "days": DAYS[months] if in_days else 0, "months": 0 if in_days else months}
        for reason, (kind, months) in TABLES[table].items()
    }
    number: int = campaign.protocol_versions.count() + 1
    campaign.protocol_versions.create(number=number, preset=table, scheme="icdr", rules=rules)
    return number


def add_protocols(apps: Any, _editor: object) -> None:
    readings = apps.get_model("grading", "Reading").objects
    for campaign in apps.get_model("campaigns", "Campaign").objects.all():
        [other_table] = TABLES.keys() - {campaign.referral_table}
        under_other = campaign.follow_ups.filter(table=other_table).exclude(reason="return")
        if under_other.exists():
            add_version(campaign, other_table, in_days=False)
            version = add_version(campaign, campaign.referral_table, in_days=False)
            under_own = readings.filter(visit__campaign=campaign).exclude(visit__in=under_other.values("visit"))
            under_own.update(protocol_version=version)
        else:
            add_version(campaign, campaign.referral_table, in_days=False)
        campaign.protocol_version = add_version(campaign, campaign.referral_table, in_days=True)
        campaign.save(update_fields=["protocol_version"])


class Migration(migrations.Migration):
    dependencies = [
        ("campaigns", "0004_protocols_and_roles"),
        ("grading", "0003_reading_protocol"),
        ("referrals", "0002_referrals_by_status"),
    ]
    operations = [migrations.RunPython(add_protocols)]
