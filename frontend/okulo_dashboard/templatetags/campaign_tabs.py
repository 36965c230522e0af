"""Lets a campaign's pages ask which of its tabs the user may open."""

from django import template

from okulo_dashboard.navigation import campaign_menu

register = template.Library()
register.simple_tag(campaign_menu)
