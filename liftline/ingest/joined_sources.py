"""All of a project's sources, joined into complete weeks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.fingerprint import fingerprint
from liftline.ingest import notes
from liftline.ingest.currencies import currency_faults
from liftline.ingest.date_coverage import DateCoverage
from liftline.ingest.joining import VariablesByFile, first_weekday, variables_by_file
from liftline.ingest.known_names import refuse_unknown_cells
from liftline.ingest.lost_campaigns import CampaignHistory
from liftline.ingest.panel import Panel
from liftline.ingest.source_content import SourceContent
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.source_tables import join_periods
from liftline.ingest.source_values import SourceValues
from liftline.ingest.text_controls import Levels
from liftline.ingest.validation import (
    Fault,
    Judge,
    ValidationFailed,
    by_comparison,
    by_great_expectations,
)
from liftline.ingest.variables import Variable, variables_of
from liftline.ingest.weekly_table import WeeklyTable, refuse_too_large
from liftline.plausibility.doubt import DoubtfulValue
from liftline.storage.project import SETTINGS_FILE, Project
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
        settings, contents = project.settings, []
        problems: list[str] = []
        for source in settings.sources:
            with _collecting(problems):
                contents.append((source, SourceContent.of(project, source)))
        digest = fingerprint(*(content.digest for _, content in contents))
        names = tuple(name for _, content in contents for name in content.grids_by_file)
        key = (project.folder, settings.model_dump_json(), today, digest, names)
        if not problems and (unchanged := _last_opened.get(key)):
            return unchanged
        _last_opened.clear()

        tables, files = [], []
        for source, content in contents:
            with _collecting(problems):
                tables.append(content.tables(source, source.date or settings.date))
        for joined in join_periods(tables, settings.date):
            with _collecting(problems):
                files.append(SourceRows(settings, joined, today))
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
        source_values, final_day = self._source_values[0], last_day(self.last_week)
        found = [
            *notes.left_out(self.files, self.first_week, self.last_week),
            *notes.sums(source_values),
            *(note for values in source_values for note in notes.gaps(values, final_day)),
            *self.vanished_channels(self.last_week),
            *(note for values in source_values for note in notes.silent_cells(values, final_day)),
        ]
        with suppress(InputError):  # a fault is reported by the weeks that it affects
            weekly = self._weekly_table(self.last_week, by_comparison)
            found += notes.doubtful_cells(source_values, self.panel)
            found += [*notes.late_cells(weekly, self.panel), *notes.unmatched_exposure(weekly)]
        return found

    @property
    def text_controls(self) -> dict[str, Levels]:
        return {
            v.name: levels
            for values in self._source_values[0]
            for v, levels in values.levels.items()
        }

    def vanished_channels(self, week: date) -> list[str]:
        """A warning for each channel whose campaign rows stop before the end of `week`."""
        return [
            note
            for values in self._source_values[0]
            for note in notes.vanished(values, last_day(week))
        ]

    def doubts(self, week: date) -> list[DoubtfulValue]:
        """Channels whose export seems to have lost campaigns, on the rows up to `week`."""
        if not self._campaigns:
            return []
        try:
            weekly = self._weekly_table(week, by_comparison)
        except InputError:  # the week is refused, which says more
            return []
        return [doubt for history in self._campaigns for doubt in history.doubts(weekly)]

    def place_of(self, variable: str, role: str) -> tuple[str, str]:
        """The files and column that a variable of `observations` was read from."""
        found = [
            (values.rows.label, values.rows.heading(own))
            for values in self._source_values[0]
            if (own := values.behind(variable, role))
        ]
        if not found:  # holidays, events, or one `value_per_unit` for all weeks
            is_holiday = role == "control" and variable not in self.settings.events
            return SETTINGS_FILE, "holidays" if is_holiday else variable
        files, columns = (" and ".join(dict.fromkeys(part)) for part in zip(*found, strict=True))
        return files, columns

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
        """The validated weekly table as of `week`. Later rows do not affect it."""
        return self._weekly_table(week, judge).table()

    def preview(self) -> pd.DataFrame:
        """The table as of the last complete week, or an error that lists every problem."""
        try:
            return self.observations(self.last_week, by_comparison)
        except InputError as error:  # too short a history, say, should not hide a bad value
            faults = (fault.message for fault in self._faults(self.last_week, by_comparison))
            raise InputError(*dict.fromkeys([*error.problems, *faults])) from None

    @property
    def _labels(self) -> str:
        return ", ".join(file.label for file in self.files)

    def _faults(self, week: date, judge: Judge) -> list[Fault]:
        source_values, problems = self._source_values
        faults = [Fault(0, None, problem) for problem in problems]
        for file in self.files:
            # The newest week always fails, or a bad last date would quietly hold the results back.
            if week >= self.last_week or file.first_doubtful_day <= last_day(week).toordinal():
                faults += [Fault(0, None, problem) for problem in file.problems]
        faults += [f for f in self._currency_faults if f.day <= last_day(week).toordinal()]
        return faults + [
            fault for values in source_values for fault in values.faults(last_day(week), judge)
        ]

    @cached_property
    def _currency_faults(self) -> list[Fault]:
        return list(currency_faults(self._source_values[0]))

    @cached_property
    def _campaigns(self) -> list[CampaignHistory]:
        return list(filter(None, map(CampaignHistory.of, self._source_values[0])))

    @cached_property
    def panel(self) -> Panel:
        return _panel_of(self._variables_by_file[0], self.settings)

    @cached_property
    def _variables_by_file(self) -> tuple[VariablesByFile, list[str]]:
        return variables_by_file(self.files, self.settings)

    @cached_property
    def _source_values(self) -> tuple[list[SourceValues], list[str]]:
        by_file, problems = self._variables_by_file[0], list(self._variables_by_file[1])
        source_values: list[SourceValues] = []
        with _collecting(problems):
            n_weeks = min((self.last_week - self.first_week).days // 7 + 1, MAX_WEEKS)
            n_variables = sum(map(len, by_file.values()))
            refuse_too_large(self.settings, len(self.panel.cells), n_weeks, n_variables)
            for file, variables in by_file.items():
                with _collecting(problems):
                    span = self.first_week, last_day(self.last_week)
                    source_values += _read_values(file, variables, self.panel, *span)
            refuse_unknown_cells(self.settings, self.panel.names)
        return source_values, problems

    def _weekly_table(self, week: date, judge: Judge) -> WeeklyTable:
        week = self.runnable_week(week)
        if faults := self._faults(week, judge):
            raise ValidationFailed(faults)
        weeks = week_range(self.first_week, week)
        weekly = WeeklyTable.of(self.settings, self.panel, self._source_values[0], weeks)
        if problems := [*self._nothing_to_fit(weekly), *weekly.problems]:
            raise InputError(*problems)
        return weekly

    def _nothing_to_fit(self, weekly: WeeklyTable) -> Iterator[str]:
        if not np.ptp(weekly.values[self.settings.target, "target"].sum(axis=0)):
            yield (
                f"{self._labels}: '{self.settings.target}' is the same every week, "
                "so there is nothing to explain. Check `target`."
            )
        if not any(weekly.values[name, "spend"].any() for name in self.settings.channels):
            yield f"{self._labels}: no channel has any spend. Check `channels`."


@contextmanager
def _collecting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems += error.problems


def _panel_of(by_file: VariablesByFile, settings: Settings) -> Panel:
    if not settings.panel:
        return Panel.whole_business(settings)
    target = variables_of(settings)[0]
    for file, variables in by_file.items():
        if target in variables and len(file.cell_columns) == len(settings.panel):
            return Panel.of(settings, file, target)
    raise InputError()  # no message: the target's missing columns are reported already


def _read_values(
    file: SourceRows, variables: list[Variable], panel: Panel, first: date, last: date
) -> Iterator[SourceValues]:
    if variables and first <= last:
        is_national = all(variable.national for variable in variables)
        if not is_national and (problems := list(panel.unnamed_columns(file))):
            raise InputError(*problems)
        last = min(last, first + MAX_WEEKS * WEEK - timedelta(days=1))
        yield SourceValues(DateCoverage(file, first, last, panel), variables)


def _other_problems(files: list[SourceRows], settings: Settings, settled: date) -> list[str]:
    """Each source's own faults, so that a user whose sources cannot be joined sees them all."""
    by_file, problems = variables_by_file(files, settings)
    if len(files) < len(settings.sources):
        problems = []  # the columns may be in the source that could not be read
    for file, variables in by_file.items():
        problems += file.problems
        first, last = file.first_day, min(file.last_day, settled)
        if file.days_per_row == 7:
            first = week_of(first + timedelta(days=6), file.weekday)
        with _collecting(problems):
            for values in _read_values(file, variables, _panel_of(by_file, settings), first, last):
                problems += [fault.message for fault in values.faults(last, by_comparison)]
    return list(dict.fromkeys(problems))
