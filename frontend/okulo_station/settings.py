"""Django's settings for the clinic page. Nothing in the environment changes them."""

import secrets
from pathlib import Path
from typing import Any

from django.utils.csp import CSP

import okulo
from okulo.common import wording

HOST = "127.0.0.1"
SETTINGS: dict[str, Any] = {
    "SECRET_KEY": secrets.token_hex(),
    # Another site's name that has been pointed at this computer is refused.
    "ALLOWED_HOSTS": [HOST, "localhost"],
    "ROOT_URLCONF": "okulo_station.urls",
    "MIDDLEWARE": [
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.csp.ContentSecurityPolicyMiddleware",
        "django.middleware.locale.LocaleMiddleware",
        "okulo_station.guard.guard",
    ],
    "TEMPLATES": [
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "DIRS": [Path(__file__).with_name("templates")],
            "OPTIONS": {"builtins": ["django.templatetags.i18n"]},
        }
    ],
    "SECURE_CSP": {
        "default-src": [CSP.SELF],
        "base-uri": [CSP.NONE],
        "form-action": [CSP.SELF],
        "frame-ancestors": [CSP.NONE],
    },
    # Django would otherwise set the whole program's time zone, and the cameras' dates are local.
    "TIME_ZONE": None,
    "USE_TZ": False,
    "LANGUAGE_CODE": "en",
    "LANGUAGES": wording.LANGUAGES,
    "LANGUAGE_COOKIE_AGE": 365 * 24 * 3600,
    "LOCALE_PATHS": [Path(okulo.__file__).with_name("locale")],
    "LOGGING_CONFIG": None,
}
