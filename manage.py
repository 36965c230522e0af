#!/usr/bin/env python
"""Django's own commands, for developers. Operators use `okulo`."""

from django.core.management import execute_from_command_line

from okulo.config.data_folder import start_django

if __name__ == "__main__":
    start_django(create=True)
    from okulo.ops.installation import make_site_secret

    make_site_secret()
    execute_from_command_line()
