"""Lets the queue tell a reader that a hospital disagreed with their grades."""

from django import template

from okulo.accounts.models import User
from okulo.care.models import Comparison

register = template.Library()


@register.simple_tag
def hospital_news(reader: User) -> int:
    return Comparison.objects.news_for(reader).count()
