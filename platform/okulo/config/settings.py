"""Reads Django's settings from the environment. `docs/operations.md` lists the variables."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.utils.csp import CSP
from django.utils.translation import gettext

from okulo.api.wire import LARGEST_CAPTURE
from okulo.common import wording
from okulo.common.addresses import Allowance
from okulo.config.data_folder import SITE_SECRET, data_folder, key_folder
from okulo.config.environment import positive_number, public_url
from okulo.config.mail import mailers_from
from okulo.config.served_url import served_url

env = environ.Env()

DATA_FOLDER = data_folder()
KEY_FOLDER = key_folder(DATA_FOLDER).path
# Django refuses to sign anything with an empty key, so nothing runs before the secret is made.
SECRET_KEY = key_folder(DATA_FOLDER).read(SITE_SECRET).decode()
DEBUG = False

REDIS_URL: str = env.str("REDIS_URL", "")
JOB_SECONDS: float = positive_number("OKULO_JOB_SECONDS", 60)
METRICS_TOKEN: str = env.str("OKULO_METRICS_TOKEN", "")
# Unless the operator sets it, `campaigns.time_zone` replaces it with the one chosen in the dashboard.
TIME_ZONE = env.str("OKULO_TIME_ZONE", "") or "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = wording.LANGUAGES
wording.translate_with(gettext)
LOCALE_PATHS = [Path(__file__).parents[1] / "locale"]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600

SMS_URL: str = env.str("OKULO_SMS_URL", "")
SMS_TOKEN: str = env.str("OKULO_SMS_TOKEN", "")
# The private networks that an address may lie in, when it is typed in the dashboard.
GATEWAY_NETWORKS = [Allowance.read(each) for each in env.list("OKULO_GATEWAY_NETWORKS", default=[])]
MAILERS = mailers_from(env.str("OKULO_EMAIL_URL", ""))
# A programme needs no mail server.
SILENCED_SYSTEM_CHECKS = ["mail.W001"]

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_FOLDER / "okulo.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # On macOS, only a full flush empties the drive's own cache. Other systems ignore those two.
                "init_command": (
                    "PRAGMA fullfsync=ON; PRAGMA checkpoint_fullfsync=ON; "
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
                ),
            },
        }
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "okulo.vault.store.DurableStorage",
        "OPTIONS": {"location": DATA_FOLDER / "store", "allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := env.str("OKULO_S3_BUCKET", ""):
    STORAGES["default"] = {"BACKEND": "okulo.vault.s3.PromptStorage", "OPTIONS": {"bucket_name": bucket}}

PUBLIC_URL: str = public_url()
# Where printed links lead.
OWN_URL = PUBLIC_URL or served_url(DATA_FOLDER)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
if PUBLIC_URL.startswith("https://"):
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = LANGUAGE_COOKIE_SECURE = True
DEFAULT_FROM_EMAIL: str = env.str("OKULO_EMAIL_FROM", "") or f"okulo@{urlsplit(PUBLIC_URL).hostname or 'localhost'}"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "okulo.config",
    "okulo.vault",
    "okulo.audit",
    "okulo.accounts",
    "okulo.campaigns",
    "okulo.screening",
    "okulo.analysis",
    "okulo.care",
    "okulo.grading",
    "okulo.people",
    "okulo.recall",
    "okulo.field",
    "okulo.emr",
    "okulo.reporting",
    "okulo.validation",
    "okulo.filing",
    "okulo.backups",
    "okulo_dashboard",
    "okulo_capture",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "okulo_capture.isolation.isolate",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "okulo.api.admission.AdmissionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "okulo_dashboard.middleware.DashboardMiddleware",
]
ROOT_URLCONF = "okulo.config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "okulo_dashboard.filters",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "okulo_dashboard.navigation.navigation",
            ],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "sign-in"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
SECOND_FACTOR_REQUIRED = bool(REDIS_URL or env.str("DATABASE_URL", ""))
IDLE_SECONDS: float = 60 * positive_number("OKULO_IDLE_MINUTES", 15)
SESSION_COOKIE_AGE = 12 * 3600
# An upload must never be spooled to disk unsealed.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = LARGEST_CAPTURE
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
SECURE_CSP = {
    "default-src": [CSP.SELF],
    # The phone runs its models as WebAssembly. This allows no JavaScript from strings.
    "script-src": [CSP.SELF, CSP.WASM_UNSAFE_EVAL],
    "media-src": [CSP.SELF, "blob:"],
    "img-src": [CSP.SELF, "blob:"],
    # The one rule that OpenSeadragon adds to a page.
    "style-src": [CSP.SELF, "'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

REST_FRAMEWORK = {
    # An error may quote half of a surrogate pair, which only an escape can carry.
    "UNICODE_JSON": False,
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["okulo.api.permissions.DenyAll"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "okulo.api.problems.respond",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Okulo",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "ENUM_ADD_EXPLICIT_BLANK_NULL_CHOICE": False,
    "ENUM_NAME_OVERRIDES": {
        "Acuity": "okulo.clinical.context.ACUITIES",
        "Skip": "okulo.screening.models.Skip",
        "KindEnum": ["urgent", "refer", "retake", "recall"],
        "StepKind": "okulo.api.device_serializers.STEP_KINDS",
        "StepStatus": "okulo.api.worklist_serializers.STATUSES",
        "Side": "okulo.screening.models.BOTH_EYES",
        "EyeEnum": "okulo.screening.models.Eye",
        "RetakeWhy": ["not_photographed", "no_view", "ungradable", "unreadable_scan", "asked_for"],
        "Part": "okulo.api.serializers.PARTS",
        "ModelOedema": "okulo.api.serializers.OEDEMAS",
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        }
    },
    "filters": {"private": {"()": "okulo.config.private_logs.WithoutRequests"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json", "filters": ["private"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Its warnings repeat each refused address, and a password link is an address.
    "loggers": {"django.request": {"level": "ERROR"}, "django.security.DisallowedHost": {"level": "CRITICAL"}},
}
