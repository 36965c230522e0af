"""Lets the report's templates draw a trend, and link to a group."""

from django import template
from django.http import QueryDict

from okulo_dashboard.charts import trend_chart
from okulo_dashboard.report_forms import address_of

register = template.Library()
register.filter(trend_chart)


@register.simple_tag
def narrowed(query: QueryDict, by: str, key: str | int) -> str:
    """Gives a query string that keeps only one group, from its first page."""
    changed = query.copy()
    changed[by] = address_of(key)
    changed.pop("page", None)
    return f"?{changed.urlencode()}"
