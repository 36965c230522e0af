"""Runs `okulo password-link`, which lets a locked-out user set a new password."""

from argparse import Namespace

from django.conf import settings

from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.accounts import users
    from okulo.accounts.models import User
    from okulo.audit.log import SYSTEM
    from okulo.ops import installation

    installation.check()
    user = User.objects.filter(username__iexact=options.username).first()
    if user is None:
        raise OperatorError(f"There is no user named {options.username}.")
    if options.reset:
        users.reset(SYSTEM, user)
    print(f"{settings.OWN_URL}{users.password_link(user)}")
    return 0
