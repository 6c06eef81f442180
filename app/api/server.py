"""Run the app under uvicorn, with logs as JSON lines."""

import logging
import os
import sys
import tempfile

import uvicorn

from app.hosts import is_loopback
from app.settings import Settings
from app.store import keys
from app.store.store import Store

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "format": "%(levelname)s %(message)s",
            "rename_fields": {"levelname": "level"},
            "reserved_attrs": [*vars(logging.makeLogRecord({})), "color_message"],
            "timestamp": "time",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"]},
    "loggers": {"clais": {"level": "INFO"}, "uvicorn": {"level": "INFO"}},
}


def run(host: str, port: int, workers: int, *, first_key: bool = True) -> None:
    settings = Settings()
    with Store(settings) as store:
        if first_key and not is_loopback(host) and not settings.api_key:
            _ensure_a_key(store)
    os.environ["OMP_NUM_THREADS"] = "1"  # requests run side by side, each on one core
    with tempfile.TemporaryDirectory(prefix="clais-metrics-") as folder:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "app.api.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=LOGGING,
            access_log=False,
            timeout_graceful_shutdown=round(settings.max_work_s) + 5,
            timeout_worker_healthcheck=60,  # compiling the kernels on a first start holds the interpreter
        )


def _ensure_a_key(store: Store) -> None:
    with store.writing() as write:
        secret = None if keys.every(write.connection) else keys.add(write, "first", can_write=True)
    if secret:
        print(
            f"Other machines can reach this address, so requests need a key. It is shown only now:\n{secret}"
        )
        sys.stdout.flush()
