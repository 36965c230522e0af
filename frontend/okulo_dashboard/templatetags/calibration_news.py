"""Lets a page tell its user of proposed, accepted and withdrawn calibrations."""

from django import template

from okulo.grading.calibrations import news_for

register = template.Library()
register.simple_tag(news_for, name="calibration_news")
