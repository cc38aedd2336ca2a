"""All of a project's sources, joined into complete weeks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.files import notes
from liftline.files.joining import first_weekday, variables_by_file
from liftline.files.layout import Layout
from liftline.files.origin import Origin
from liftline.files.project import Project
from liftline.files.readings import Readings
from liftline.files.source import SourceRows
from liftline.files.validation import (
    Fault,
    Judge,
    ValidationFailed,
    by_comparison,
    by_great_expectations,
)
from liftline.files.variables import Variable
from liftline.fingerprint import fingerprint
from liftline.model.dataset import WHOLE_BUSINESS
from liftline.weeks import WEEK, WEEKS_PER_YEAR, last_day, week_of, week_range

MIN_WEEKS = WEEKS_PER_YEAR
MAX_WEEKS = 20 * WEEKS_PER_YEAR

# A command opens its sources several times, and a backfill once a week.
_last_opened: dict[tuple[object, ...], "Sources"] = {}


@dataclass(frozen=True)
class Sources:
    settings: Settings
    files: list[SourceRows]
    first_week: date  # the first and last that every source covers in full
    last_week: date
    fingerprint: str  # changes whenever the content of a file or a query's result does

    @classmethod
    def open(cls, project: Project, today: date) -> "Sources":
        """Files and queries are read afresh, but interpreted again only if they have changed."""
        settings, origins = project.settings, []
        problems: list[str] = []
        for source in settings.sources:
            with _collecting(problems):
                origins.append((source, Origin.of(project, source)))
        digest = fingerprint(*(origin.digest for _, origin in origins))
        names = tuple(name for _, origin in origins for name in origin.parts)
        key = (project.folder, settings.model_dump_json(), today, digest, names)
        if not problems and (unchanged := _last_opened.get(key)):
            return unchanged
        _last_opened.clear()

        files = []
        for source, origin in origins:
            with _collecting(problems):
                files.append(SourceRows(settings, source, origin, today))
        with _collecting(problems):
            weekday = first_weekday(files, settings)
        settled = today - timedelta(days=1 + settings.settle_days)
        if problems:
            raise InputError(*problems, *_other_problems(files, settings, settled))
        starts = [file.first_day for file in files if file.source.before_first_row != "zero"]
        ends = [file.last_day for file in files if file.source.after_last_row != "zero"]
        first_day = max(starts, default=min(file.first_day for file in files))
        final_day = min(settled, min(ends, default=max(file.last_day for file in files)))
        first_week = week_of(first_day + timedelta(days=6), weekday)
        last_week = week_of(final_day - timedelta(days=6), weekday)
        _last_opened[key] = sources = cls(settings, files, first_week, last_week, digest)
        return sources

    @property
    def first_runnable_week(self) -> date:
        return self.first_week + (MIN_WEEKS - 1) * WEEK

    @property
    def notes(self) -> list[str]:
        """What was left out and why, and what may be amiss."""
        readings, final_day = self._readings[0], last_day(self.last_week)
        return [
            *notes.left_out(self.files, self.first_week, self.last_week),
            *notes.sums(readings),
            *(note for read in readings for note in notes.gaps(read, final_day)),
            *self.vanished_channels(self.last_week),
        ]

    def vanished_channels(self, week: date) -> list[str]:
        """A warning for each channel whose campaign rows stop before the end of `week`."""
        return [note for read in self._readings[0] for note in notes.vanished(read, last_day(week))]

    def runnable_week(self, day: date | None = None) -> date:
        """The week that holds `day`, or the last complete one, if there is the data to fit it."""
        week = week_of(day or self.last_week, self.first_week.weekday())
        if week > self.last_week:
            raise InputError(
                f"{self._labels}: the week of {week} is not complete in the data. "
                f"The last complete week is {self.last_week}; choose that, or add the rows."
            )
        n_weeks = max((week - self.first_week).days // 7 + 1, 0)
        if n_weeks < MIN_WEEKS:
            later = f", or run from the week of {self.first_runnable_week}"
            raise InputError(
                f"{self._labels}: {n_weeks} complete weeks up to {week} are too few. A fit needs "
                f"{MIN_WEEKS}: add {MIN_WEEKS - n_weeks} more{later}."
                + notes.why_so_short(self.files)
            )
        if n_weeks > MAX_WEEKS:
            raise InputError(
                f"{self._labels}: the {n_weeks:,} weeks from {self.first_week} are over the limit "
                f"of {MAX_WEEKS:,}. Check that date, or drop the oldest rows."
            )
        return week

    def observations(self, week: date, judge: Judge = by_great_expectations) -> pd.DataFrame:
        """The validated weekly table as of `week`. No later value has a part in it."""
        week = self.runnable_week(week)
        if faults := self._faults(week, judge):
            raise ValidationFailed(faults)
        weekly: dict[Variable, np.ndarray] = {}
        for read in self._readings[0]:
            weekly |= {v: values + weekly.get(v, 0) for v, values in read.weekly(last_day(week))}
        self._refuse_flat(weekly)
        variables = sorted(weekly)
        weeks = np.array(week_range(self.first_week, week))
        columns = {
            "date": weeks.repeat(len(variables)),
            "cell": WHOLE_BUSINESS,
            "variable": [variable.name for variable in variables] * len(weeks),
            "role": [variable.role for variable in variables] * len(weeks),
            "value": np.column_stack([weekly[variable] for variable in variables]).ravel(),
        }
        return pd.DataFrame(columns)

    def preview(self) -> pd.DataFrame:
        """The table as of the last complete week, or else everything that stands in its way."""
        try:
            return self.observations(self.last_week, by_comparison)
        except InputError as error:  # too short a history, say, should not hide a bad cell
            faults = (fault.message for fault in self._faults(self.last_week, by_comparison))
            raise InputError(*dict.fromkeys([*error.problems, *faults])) from None

    @property
    def _labels(self) -> str:
        return ", ".join(file.label for file in self.files)

    def _faults(self, week: date, judge: Judge) -> list[Fault]:
        readings, problems = self._readings
        faults = [Fault(0, None, problem) for problem in problems]
        for file in self.files:
            # The newest week always fails, or a bad last date would quietly hold the results back.
            if week >= self.last_week or file.first_doubtful_day <= last_day(week).toordinal():
                faults += [Fault(0, None, problem) for problem in file.problems]
        return faults + [fault for read in readings for fault in read.faults(last_day(week), judge)]

    @cached_property
    def _readings(self) -> tuple[list[Readings], list[str]]:
        held, problems = variables_by_file(self.files, self.settings)
        readings: list[Readings] = []
        for file, variables in held.items():
            with _collecting(problems):
                readings += _read(
                    file, variables, self.settings, self.first_week, last_day(self.last_week)
                )
        return readings, problems

    def _refuse_flat(self, weekly: dict[Variable, np.ndarray]) -> None:
        if any(v.role == "target" and not np.ptp(values) for v, values in weekly.items()):
            raise InputError(
                f"{self._labels}: '{self.settings.target}' is the same every week, "
                "so there is nothing to explain. Check `target`."
            )
        if not any(v.role == "spend" and values.any() for v, values in weekly.items()):
            raise InputError(f"{self._labels}: no channel has any spend. Check `channels`.")


@contextmanager
def _collecting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems += error.problems


def _read(
    file: SourceRows, variables: list[Variable], settings: Settings, first: date, last: date
) -> Iterator[Readings]:
    if variables and first <= last:
        channels = [channel.spend for channel in settings.channels.values()]
        last = min(last, first + MAX_WEEKS * WEEK - timedelta(days=1))
        yield Readings(Layout(file, first, last, channels), variables)


def _other_problems(files: list[SourceRows], settings: Settings, settled: date) -> list[str]:
    """Where the sources cannot be joined: the faults of each on its own, to be mended in one go."""
    held, problems = variables_by_file(files, settings)
    if len(files) < len(settings.sources):
        problems = []  # the columns may be in the source that could not be read
    for file, variables in held.items():
        problems += file.problems
        first, last = file.first_day, min(file.last_day, settled)
        if file.days_per_row == 7:
            first = week_of(first + timedelta(days=6), file.weekday)
        with _collecting(problems):
            for read in _read(file, variables, settings, first, last):
                problems += [fault.message for fault in read.faults(last, by_comparison)]
    return list(dict.fromkeys(problems))
