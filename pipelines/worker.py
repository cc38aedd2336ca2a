"""A Celery worker for Dagster's steps."""

import os
import time
from pathlib import Path
from typing import Any

from celery import bootsteps, signals
from celery.worker import state
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from liftline.storage.downloads import discard_scratch
from liftline.storage.locks import RENEWALS_PER_LEASE, lost_after_seconds
from pipelines.broker import broker_url, celery_settings
from pipelines.memory import import_ahead
from pipelines.portfolio import PORTFOLIO_VARIABLE


class KeepClaims(bootsteps.StartStopStep):
    """Tells Redis that this worker's steps are still running.

    Celery hands a step out again once it has been held for the visibility timeout. Without this,
    that would have to outlast the longest backfill, and a lost machine would go unnoticed as long.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        seconds, channel = lost_after_seconds() / RENEWALS_PER_LEASE, consumer.task_consumer.channel
        self.timer = consumer.timer.call_repeatedly(seconds, self.renew, (channel,))

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()

    @staticmethod
    def renew(channel: Any) -> None:
        claims = {step.message.delivery_tag: time.time() for step in state.reserved_requests}
        if claims:
            with channel.conn_or_acquire() as redis:
                redis.zadd(channel.unacked_index_key, claims, xx=True)


def work(portfolio: Path, processes: int, name: str) -> int:
    """Until it is stopped. Returns the exit code."""
    os.environ[PORTFOLIO_VARIABLE] = str(portfolio)
    import_ahead("boto3", "dagster_postgres")
    app = make_app({"broker": broker_url(), "backend": broker_url()})
    # A fresh process for each step reads the project anew, and gives its memory back.
    app.conf.update(celery_settings(), worker_max_tasks_per_child=1)
    app.steps["consumer"].add(KeepClaims)
    create_task(app)
    signals.task_postrun.connect(lambda **_: discard_scratch(), weak=False)
    worker = app.Worker(
        hostname=name,
        concurrency=processes,
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
    )
    worker.start()
    return worker.exitcode
