"""One project's resources together, for an op, a schedule or a command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from os import PathLike, fspath
from typing import Any, Self

from liftline.errors import InputError, explain
from liftline.storage.locks import LockLost
from liftline.week.freshness import Freshness
from liftline.week.inputs import ProjectInputs
from liftline.week.publisher import Publisher
from liftline.week.status import Verdict
from liftline.week.verdicts import verdicts_on_refused_data
from resources.alerts import Webhook
from resources.ledger import ExperimentLedger
from resources.sources import SourceFiles
from resources.store import OutputStore

RESOURCE_KEYS = frozenset({"sources", "ledger", "store", "alerts"})


@dataclass(frozen=True)
class Resources:
    sources: SourceFiles
    ledger: ExperimentLedger
    store: OutputStore
    alerts: Webhook

    @classmethod
    def of(cls, folder: str | PathLike[str]) -> Self:
        name = fspath(folder)
        return cls(
            SourceFiles(folder=name),
            ExperimentLedger(folder=name),
            OutputStore(folder=name),
            Webhook(folder=name),
        )

    @classmethod
    def given_to(cls, context: Any) -> Self:
        return cls(**{key: getattr(context.resources, key) for key in RESOURCE_KEYS})

    @property
    def publisher(self) -> Publisher:
        return self.store.publisher

    @cached_property
    def inputs(self) -> ProjectInputs:
        """This reads the sources."""
        return ProjectInputs(self.store.project, self.sources.current, self.ledger.cut_offs)

    @cached_property
    def freshness(self) -> Freshness:
        return Freshness(self.inputs, self.publisher)

    @contextmanager
    def reporting_failure(
        self,
        warn: Callable[[str], object],
        week: date | None = None,
        verdicts: Callable[[BaseException], list[Verdict]] = verdicts_on_refused_data,
    ) -> Iterator[None]:
        """Make a failure known, in `latest/` and to the webhook.

        `week` is None before the sources have said which week is newest.
        """
        try:
            yield
        except LockLost:
            raise  # the run that took over speaks for the project
        except BaseException as error:
            message = explain(error)
            with suppress(OSError, InputError):  # the output itself may be what is wrong
                self.publisher.record_failure(week, message, verdicts(error))
            if warning := self.alerts.send(week, "failed", message):
                warn(warning)
            raise
