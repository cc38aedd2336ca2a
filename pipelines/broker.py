"""Where a portfolio's steps run: in the run's own process, or on Celery workers through Redis."""

import os
from importlib.util import find_spec
from typing import Any

import dagster as dg

from assets.run_lock import WORKERS
from liftline.errors import InputError
from liftline.storage.locks import RENEWALS_PER_LEASE, lost_after_seconds

BROKER = "LIFTLINE_BROKER"


def has_workers() -> bool:
    return bool(os.environ.get(BROKER))


def broker_url() -> str:
    """It holds a password, so no message may quote it."""
    if not os.environ.get(BROKER, "").startswith(("redis://", "rediss://")):
        raise InputError(f"Set {BROKER} to the URL of a Redis, such as redis://host:6379/0.")
    if not (find_spec("dagster_celery") and find_spec("dagster_postgres")):
        raise InputError("Workers need the extra `liftline[cluster]`. Install it.")
    return os.environ[BROKER]


def celery_settings() -> dict[str, Any]:
    """A step stays in Redis until it ends, so that one whose worker is lost goes to another."""
    seconds = lost_after_seconds()
    return {
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_prefetch_multiplier": 1,
        "broker_transport_options": {
            "visibility_timeout": seconds,
            "unacked_restore_interval": seconds / RENEWALS_PER_LEASE,
            "unacked_restore_throttle": 1,
            "max_retries": 5,
        },
    }


def executor() -> dg.ExecutorDefinition:
    if not has_workers():
        return dg.in_process_executor
    broker_url()
    from dagster_celery import celery_executor

    # By the variable's name, so that run history never holds the URL.
    redis = {"broker": {"env": BROKER}, "backend": {"env": BROKER}}
    return celery_executor.configured(redis | {"config_source": celery_settings()}, WORKERS)
