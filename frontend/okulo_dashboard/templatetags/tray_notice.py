"""Lets the pages that staff work from say that photographs wait in the tray."""

from django import template

from okulo.accounts.models import User
from okulo.filing.models import TrayEntry
from okulo_dashboard.http import quick_count

register = template.Library()


@register.inclusion_tag("dashboard/tray_notice.html")
def tray_notice(user: User) -> dict[str, object]:
    waiting = TrayEntry.objects.visible_to(user).waiting()
    count = quick_count(waiting)
    return {} if count == "0" else {"count": count, "urgent": waiting.urgent().count()}
