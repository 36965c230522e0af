"""Turns `OKULO_EMAIL_URL` into Django's `MAILERS` setting."""

from typing import Any

import environ

IMPLICIT_TLS_PORT = 465
TIMEOUT_SECONDS = 10


def mailers_from(url: str) -> dict[str, dict[str, Any]]:
    """Gives the one mailer that an address names, or none for an empty address."""
    if not url:
        return {}
    parsed = environ.Env.email_url_config(url)
    backend = parsed["EMAIL_BACKEND"]
    options: dict[str, Any] = {}
    if ".filebased." in backend:
        options = {"file_path": parsed["EMAIL_FILE_PATH"]}
    elif ".smtp." in backend:
        asks_for_tls = bool(parsed.get("EMAIL_USE_TLS"))
        # A server on this port never offers STARTTLS: it expects TLS from the first byte.
        is_implicit = bool(parsed.get("EMAIL_USE_SSL")) or (asks_for_tls and parsed["EMAIL_PORT"] == IMPLICIT_TLS_PORT)
        options = {
            "host": parsed["EMAIL_HOST"] or "localhost",
            "port": parsed["EMAIL_PORT"],
            "username": parsed["EMAIL_HOST_USER"],
            "password": parsed["EMAIL_HOST_PASSWORD"],
            "use_tls": asks_for_tls and not is_implicit,
            "use_ssl": is_implicit,
            "timeout": TIMEOUT_SECONDS,
        }
    return {"default": {"BACKEND": backend, "OPTIONS": options}}
