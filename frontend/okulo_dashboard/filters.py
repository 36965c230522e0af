from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.formats import number_format

register = template.Library()
UNKNOWN = "–"  # noqa: RUF001


@register.filter
def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{number_format(round(100 * share, 1), 1)}%"


@register.filter
def decimal(value: float | None) -> str:
    return UNKNOWN if value is None else number_format(round(value, 2), 2)


@register.filter
def estimate(figure: Mapping[str, Any] | None, kind: str = "decimal") -> str:
    """A value, then its interval where it has one."""
    if not figure:
        return UNKNOWN
    show = percent if kind == "percent" else decimal
    return show(figure["value"]) + (f" ({UNKNOWN.join(map(show, figure['interval']))})" if figure["interval"] else "")
