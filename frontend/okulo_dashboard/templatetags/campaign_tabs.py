"""Lets a campaign's pages ask which of its tabs the user may open."""

from django import template

from okulo_dashboard.navigation import tabs_for

register = template.Library()
register.simple_tag(tabs_for)
