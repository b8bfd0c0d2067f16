"""The one settings module. Deployments change it through environment variables alone."""

import os
from pathlib import Path

import django_stubs_ext
from django.http.request import split_domain_port

from autometrics.storing import home_folder
from evalsite import environment
from evalsite.environment import origin_of, whole_number

# Lets annotations such as ModelForm[Study] be evaluated.
django_stubs_ext.monkeypatch()

HOME = home_folder()
_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

SECRET_KEY = os.environ.get("EARWITNESS_SECRET_KEY") or environment.read_or_make_secret(HOME / "secret-key")
DEBUG = os.environ.get("EARWITNESS_DEBUG") == "1"
ALLOWED_HOSTS = os.environ.get("EARWITNESS_HOSTS", "localhost,127.0.0.1,[::1]").replace(" ", "").split(",")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "annotation",
]
MIDDLEWARE = [
    "evalsite.middleware.ResponseMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "evalsite.middleware.CommonExceptHealthMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "evalsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {"navigation": "annotation.pages.navigation", "results": "annotation.pages.report"},
        },
    }
]

if os.environ.get("DATABASE_URL"):
    DATABASES = {"default": environment.postgres_settings()}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "earwitness.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction that later writes fails at once on a busy database; this one waits.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; "
                    "PRAGMA cache_size=-16000"  # in KiB; the usual 2,000 slows a large report's joins
                ),
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = environment.broker_url() or f"sqla+sqlite:///{HOME / 'broker.sqlite3'}"
# Left alone, Celery accepts any certificate. The URL's own ssl_ options replace these.
CELERY_BROKER_USE_SSL = CELERY_BROKER_URL.lower().startswith("rediss:") and {"ssl_cert_reqs": "required"}

MEDIA_ROOT = HOME / "media"
if _BUCKET := environment.bucket_name():
    # boto reads the address, region and credentials from its own AWS_ variables.
    STORAGES = {
        "default": {
            "BACKEND": "evalsite.s3.BucketStorage",
            "OPTIONS": {
                "bucket_name": _BUCKET,
                "location": os.environ.get("EARWITNESS_S3_PREFIX", "").strip("/"),
            },
        },
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    }
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
# Serving straight from the package spares users a collectstatic step.
WHITENOISE_USE_FINDERS = True

# EARWITNESS_URL is the address that users type. With https, it turns on all the production settings.
PUBLIC_ORIGIN = origin_of(os.environ.get("EARWITNESS_URL", ""), "EARWITNESS_URL")
_HTTPS = PUBLIC_ORIGIN.startswith("https:")
if PUBLIC_ORIGIN:
    ALLOWED_HOSTS = [split_domain_port(PUBLIC_ORIGIN.partition("://")[2])[0], *ALLOWED_HOSTS]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN]
if _HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_ORIGIN.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# `serve --raters-port` sets these two: the address in raters' links, and whether this is that port's server.
RATERS_ORIGIN = os.environ.get("EARWITNESS_RATERS_URL", "")
RATERS_ONLY = os.environ.get("EARWITNESS_RATERS_ONLY") == "1"
if RATERS_ONLY:
    # No HSTS and no redirect: a tunnel's host is seldom ours alone, and may not say which scheme was used.
    _HTTPS = RATERS_ORIGIN.startswith("https:")
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Browsers send a login's cookie to every port of its host, and it must count for nothing here.
    MIDDLEWARE = [name for name in MIDDLEWARE if not name.startswith("django.contrib.")]
# How many proxies in front of us append to X-Forwarded-For.
PROXY_COUNT = whole_number("EARWITNESS_PROXIES", 1 if _HTTPS else 0)
LOGINS_PER_ACCOUNT = whole_number("EARWITNESS_LOGINS_PER_ACCOUNT", 10)
LOGINS_PER_ADDRESS = whole_number("EARWITNESS_LOGINS_PER_ADDRESS", 30)
SIGN_UPS_PER_ADDRESS = whole_number("EARWITNESS_SIGN_UPS_PER_ADDRESS", 500)
SCORING_SHARDS = max(1, whole_number("EARWITNESS_SCORING_SHARDS", 1))

WAKE_TASK = "earwitness.wake"
# Jobs are stored with these keys, so a key never changes. Its function can move.
JOB_HANDLERS = {
    "call_services": "annotation.scoring.worker.call_services",
    "clear_hidden_study": "annotation.backups.deletion.clear_hidden_study",
    "import_upload": "annotation.imports.uploads.import_released_upload",
    "prepare_test": "annotation.listening.setup.lifecycle.prepare_test",
    "reread_audio": "annotation.scoring.rereading.reread_audio",
    "run_check": "annotation.imports.uploads.run_check",
    "run_import": "annotation.imports.uploads.run_import",
    "score_study": "annotation.scoring.worker.score_study",
    "take_looks": "annotation.listening.looks.take_looks",
}

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "study_list"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

API_REQUESTS_PER_MINUTE = whole_number("EARWITNESS_API_REQUESTS_PER_MINUTE", 600)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["annotation.api.tokens.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    # An error may quote its input, and JSON can carry half a character, which UTF-8 cannot.
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Earwitness",
    "VERSION": "1",
    "DESCRIPTION": "Make a token on the [API tokens](/account/tokens/) page, then choose Authorize.",
    "SERVE_INCLUDE_SCHEMA": False,
    "SORT_OPERATIONS": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
}

LANGUAGE_CODE = "en"
LOCALE_PATHS = [_PACKAGE.parent / "annotation" / "locale"]
TIME_ZONE = "UTC"

# The time source for the listening rules. Tests and benchmarks replace it in settings of their own.
CLOCK = "django.utils.timezone.now"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "evalsite.startup.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "annotation.jobs": {"level": "INFO"},
        "django.request": {"level": "ERROR"},  # else every 4xx is logged
        "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
    },
}
