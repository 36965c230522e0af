import logging


class WithoutRequests(logging.Filter):
    """Django attaches the request to its errors, and an address can hold a one-time link or what someone typed."""

    def filter(self, record: logging.LogRecord) -> bool:
        request = record.__dict__.pop("request", None)
        if match := getattr(request, "resolver_match", None):
            record.msg, record.args = "%s answered %s.", (match.view_name, getattr(record, "status_code", "an error"))
        return True
