"""Keeps requests' addresses, which may hold a secret or a patient's details, out of the logs."""

import logging


class WithoutRequests(logging.Filter):
    """Takes the request out of a log record, and names its view instead.

    Django attaches the request to its errors, and an address can hold a one-time link or what someone typed.
    """

    def filter(self, record: logging.LogRecord) -> bool:
        request = record.__dict__.pop("request", None)
        if match := getattr(request, "resolver_match", None):
            record.msg = "%s answered %s."
            record.args = (match.view_name, getattr(record, "status_code", "an error"))
        return True
