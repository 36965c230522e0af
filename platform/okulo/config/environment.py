"""Reads the settings that people type into the environment, and says what is wrong with one that can't be used."""

import math
import os
from urllib.parse import urlsplit

from okulo.common.errors import OperatorError

USUAL_PORTS = {"http": ":80", "https": ":443"}


def positive_number(name: str, default: float) -> float:
    """Reads a number. A variable that is empty counts as one that isn't set."""
    text = os.environ.get(name, "").strip()
    try:
        number = float(text or default)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise OperatorError(f"{name} must be a number above 0, such as {default:g}, and not {text!r}.")
    return number


def public_url() -> str:
    """Reads `OKULO_URL`, and spells it as browsers spell a page's origin."""
    text = os.environ.get("OKULO_URL", "").strip()
    if not text:
        return ""
    url = text.rstrip("/").lower()
    if not _is_origin(url):
        raise OperatorError(f"OKULO_URL must be an address with no path, such as https://okulo.example.org: {text!r}.")
    return url.removesuffix(USUAL_PORTS[urlsplit(url).scheme])


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in USUAL_PORTS and url == f"{parts.scheme}://{parts.netloc}"
