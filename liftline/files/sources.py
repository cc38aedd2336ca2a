"""All of a project's sources, joined into complete weeks."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import pandas as pd

from liftline.config.settings import Settings
from liftline.errors import InputError, suggest
from liftline.files.project import SETTINGS_FILE, Project
from liftline.files.source import SourceFile, Variable
from liftline.files.validation import validate_readings
from liftline.model.dataset import WHOLE_BUSINESS
from liftline.weeks import WEEK, WEEKDAYS, WEEKS_PER_YEAR, last_day, week_of

MIN_WEEKS = WEEKS_PER_YEAR
MAX_WEEKS = 20 * WEEKS_PER_YEAR


@dataclass(frozen=True)
class Sources:
    settings: Settings
    files: list[SourceFile]
    first_week: date  # the first and last that every source covers in full
    last_week: date

    @classmethod
    def open(cls, project: Project, today: date) -> Self:
        settings = project.settings
        files = [SourceFile.open(project, source) for source in settings.sources]
        weekday = _first_weekday(files, settings)
        settled = today - timedelta(days=1 + settings.settle_days)
        first_day = max(file.first_day for file in files)
        final_day = min(settled, *(file.last_day for file in files))
        first_week = week_of(first_day + timedelta(days=6), weekday)
        return cls(settings, files, first_week, week_of(final_day - timedelta(days=6), weekday))

    @property
    def first_runnable_week(self) -> date:
        return self.first_week + (MIN_WEEKS - 1) * WEEK

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        notes = []
        for file in self.files:
            if file.first_day < self.first_week:
                notes.append(
                    f"{file.source.path}: rows before {self.first_week} are left out; "
                    "that is the first week that every source covers in full."
                )
            if file.last_day > last_day(self.last_week):
                notes.append(
                    f"{file.source.path}: rows from {self.last_week + WEEK} on are left out; "
                    "that week is incomplete."
                )
        return notes

    def runnable_week(self, day: date | None = None) -> date:
        """The week that holds `day`, or the last complete one, if there is the data to fit it."""
        week = week_of(day or self.last_week, self.first_week.weekday())
        paths = ", ".join(file.source.path for file in self.files)
        if week > self.last_week:
            raise InputError(
                f"{paths}: the week of {week} is not complete in the data. "
                f"The last complete week is {self.last_week}; choose that, or add the rows."
            )
        n_weeks = max((week - self.first_week).days // 7 + 1, 0)
        if n_weeks < MIN_WEEKS:
            raise InputError(
                f"{paths}: {n_weeks} complete weeks up to {week} are too few. A fit needs "
                f"{MIN_WEEKS}: add {MIN_WEEKS - n_weeks} more, or run from the week of "
                f"{self.first_runnable_week}."
            )
        if n_weeks > MAX_WEEKS:
            raise InputError(
                f"{paths}: the {n_weeks:,} weeks from {self.first_week} are over the limit of "
                f"{MAX_WEEKS:,}. Check that date, or drop the oldest rows."
            )
        return week

    def observations(self, week: date) -> pd.DataFrame:
        """The validated weekly table as of `week`. No later value is read."""
        span = self.first_week, last_day(self.runnable_week(week))
        readings = pd.concat(
            [file.readings(variables, *span) for file, variables in self._variables_by_file()],
            ignore_index=True,
        )
        validate_readings(readings)

        weekday = self.first_week.weekday()
        readings["date"] = [week_of(day, weekday) for day in readings["date"]]
        weekly = readings.groupby(["date", "variable", "role"])["value"].agg(["sum", "mean"])
        weekly = weekly.reset_index().assign(cell=WHOLE_BUSINESS)
        weekly["value"] = weekly["mean"].where(weekly["role"] == "control", weekly["sum"])
        self._refuse_flat(weekly)
        return weekly[["date", "cell", "variable", "role", "value"]]

    def _refuse_flat(self, weekly: pd.DataFrame) -> None:
        paths = ", ".join(file.source.path for file in self.files)
        if weekly.loc[weekly["role"] == "target", "value"].nunique() == 1:
            raise InputError(
                f"{paths}: '{self.settings.target}' is the same every week, "
                "so there is nothing to explain. Check `target`."
            )
        if not weekly.loc[weekly["role"] == "spend", "value"].any():
            raise InputError(f"{paths}: no channel has any spend. Check `channels`.")

    def _variables_by_file(self) -> list[tuple[SourceFile, list[Variable]]]:
        settings = self.settings
        variables = [
            Variable(settings.target, "target", settings.target),
            *(Variable(name, "spend", entry.spend) for name, entry in settings.channels.items()),
            *(Variable(name, "control", name) for name in settings.controls),
            *(
                Variable(name, "attributed", entry.attributed, entry.spend, entry.value_per_unit)
                for name, entry in settings.channels.items()
                if entry.attributed
            ),
        ]
        held = [(file, [v for v in variables if file.holds(v)]) for file in self.files]
        problems = []
        for variable in variables:
            paths = [file.source.path for file, own in held if variable in own]
            if len(paths) > 1:
                problems.append(f"'{variable.column}' is in {' and '.join(paths)}. Keep it in one.")
            if not paths:
                names = [name for file in self.files for name in file.names]
                problems.append(
                    f"{', '.join(file.source.path for file in self.files)}: there is no "
                    f"{variable.role} column '{variable.column}'. {suggest(variable.column, names)}"
                )
        problems = problems or [
            f"{file.source.path} holds none of the columns in {SETTINGS_FILE}. "
            "Name them there, or remove it from `sources`."
            for file, own in held
            if not own
        ]
        if problems:
            raise InputError(*problems)
        return held


def _first_weekday(files: list[SourceFile], settings: Settings) -> int:
    starts = {file.source.path: file.weekday for file in files if file.days_per_row == 7}
    if settings.week_start:
        starts["`week_start`"] = WEEKDAYS.index(settings.week_start)
    if len(set(starts.values())) > 1:
        listed = ", ".join(f"{name} on {WEEKDAYS[day].title()}" for name, day in starts.items())
        raise InputError(f"Weeks start on different days: {listed}. Use one day, or daily data.")
    return next(iter(starts.values()), 0)
