"""Defines the dashboard's own template filters."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django import template
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.crypto import salted_hmac
from django.utils.formats import date_format, number_format
from django.utils.translation import gettext as _

from okulo.accounts.models import User

register = template.Library()
EN_DASH = "\N{EN DASH}"
UNKNOWN = EN_DASH


@register.filter
def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{number_format(round(100 * share, 1), 1)}%"


@register.filter
def part_of(part: int, whole: int) -> str:
    return _("%(part)s of %(whole)s") % {"part": intcomma(part), "whole": intcomma(whole)}


@register.filter
def decimal(value: float | None) -> str:
    return UNKNOWN if value is None else number_format(round(value, 2), 2)


@register.filter
def estimate(figure: Mapping[str, Any] | None, kind: str = "decimal") -> str:
    """Shows a value, then its interval where it has one."""
    if not figure:
        return UNKNOWN
    show = percent if kind == "percent" else decimal
    if not figure["interval"]:
        return show(figure["value"])
    low, high = figure["interval"]
    return f"{show(figure['value'])} ({show(low)}{EN_DASH}{show(high)})"


@register.filter
def printed(cell: object) -> object:
    """Shows a cell of a list that is written out."""
    if isinstance(cell, date):
        return date_format(cell, "j\N{NO-BREAK SPACE}M\N{NO-BREAK SPACE}Y")
    return "" if cell is None else cell


@register.filter
def draft_secret(reader: User, address: str) -> str:
    """Gives the name and key under which a browser keeps this reader's unsaved grades for the form at an address."""
    return salted_hmac("okulo draft", f"{reader.id} {address}", algorithm="sha512").hexdigest()
