"""Dagster's SQLite event log, fast enough for the thousands of events in a backfill.

The stock class builds an engine, compiles its SQL and checkpoints the database for every event.
This one overrides private methods, so check it first when upgrading Dagster.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage

BUSY_SECONDS = 60
MAX_OPEN = 4  # each run has a database of its own, and the UI visits many


class EventLog(SqliteEventLogStorage):
    """It keeps the stock class's files, in their usual place."""

    def __init__(self, inst_data: Any) -> None:
        self._inst_data, self._obs = inst_data, None
        self._engines: dict[str, sa.Engine] = {}
        self._columns: set[str] = set()

    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "EventLog":
        return cls(inst_data)

    def register_instance(self, instance: dg.DagsterInstance) -> None:
        """Only now is the folder known. A path in `dagster.yaml` would not survive a move."""
        super().__init__(str(Path(instance.root_directory, "history", "runs")), self._inst_data)
        super().register_instance(instance)

    def store_event(self, event: dg.EventLogEntry) -> None:
        super().store_event(event)
        os.utime(self.path_for_shard(event.run_id))  # the UI follows a run by watching this file

    def dispose(self) -> None:
        super().dispose()
        while self._engines:
            self._engines.popitem()[1].dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sa.Connection]:
        with self._db_lock:
            engine = self._engines.pop(shard) if shard in self._engines else self._open(shard)
            self._engines[shard] = engine  # the most recently used comes last
            if len(self._engines) > MAX_OPEN:
                self._engines.pop(next(iter(self._engines))).dispose()
            with engine.begin() as connection:
                yield connection

    def _open(self, shard: str) -> sa.Engine:
        options = {"timeout": BUSY_SECONDS, "check_same_thread": False}
        engine = sa.create_engine(self.conn_string_for_shard(shard), connect_args=options)
        # With a write-ahead log, this risks only the last events, and only in a power cut.
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=NORMAL"))
        if shard not in self._initialized_dbs:
            self._initdb(engine)
            self._initialized_dbs.add(shard)
        return engine

    def _has_asset_key_col_on_connection(self, conn: sa.Connection, column_name: str) -> bool:
        if column_name in self._columns or super()._has_asset_key_col_on_connection(
            conn, column_name
        ):
            self._columns.add(column_name)
        return column_name in self._columns
