"""Lets every page say that a campaign holds the demo's made-up history."""

from django import template
from django.contrib.auth.models import AnonymousUser

from okulo.accounts.models import User
from okulo.screening.models import Visit

register = template.Library()


@register.simple_tag
def sees_made_up_history(user: User | AnonymousUser | str) -> bool:
    """An error page has no request, and so gives an empty string."""
    if not isinstance(user, User):
        return False
    return Visit.objects.filter(synthetic=True, campaign__in=user.memberships.values("campaign")).exists()
