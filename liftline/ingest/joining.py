"""How sources fit together: which holds each variable, and on which day their weeks start."""

from collections import Counter
from collections.abc import Iterator

from liftline.config.inputs import Inputs
from liftline.errors import InputError, suggest
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.variables import Variable, variables_of
from liftline.names import name_key
from liftline.storage.project import SETTINGS_FILE
from liftline.weeks import WEEKDAYS

type VariablesByFile = dict[SourceRows, list[Variable]]


def variables_by_file(
    files: list[SourceRows], settings: Inputs
) -> tuple[VariablesByFile, list[str]]:
    """Each file's variables, and any problems. A variable in several files is their sum."""
    by_file: VariablesByFile = {file: [] for file in files}
    problems: list[str] = []
    holders_of: dict[tuple[str, str], list[SourceRows]] = {}
    for variable in variables_of(settings):
        holders = [file for file in files if file.holds(variable)]
        lacking = [] if holders else files
        # Platforms share column names, so a channel's measures are taken from the files with its
        # spend. Frequency multiplies reach row by row, so it comes from the files with the reach.
        beside = holders_of.get((variable.name, "reach" if variable.times else "spend"), [])
        if variable.label and beside and (variable.times or set(holders) & set(beside)):
            lacking, holders = [file for file in beside if file not in holders], beside
        if lacking:
            names = [name for file in lacking for name in file.names if name != variable.column]
            problems.append(
                f"{', '.join(file.label for file in lacking)}: there is no {variable.role} column "
                f"'{variable.column}'. {suggest(variable.column, names)}"
            )
        elif len(holders) > 1 and not _are_meant_to_add_up(holders, variable):
            problems.append(
                f"'{variable.column}' is in {' and '.join(file.label for file in holders)}. Keep "
                "it in one. If they hold different dates, name them by one pattern, as `ads/*.csv`."
            )
        else:
            holders_of[variable.name, variable.role] = holders
            problems += _reach_problems(holders, variable)
            for file in holders:
                by_file[file].append(variable)
    problems = problems or [
        f"{file.label} holds none of the columns in {SETTINGS_FILE}. "
        "Name them there, or remove it from `sources`."
        for file, variables in by_file.items()
        if not variables
    ]
    problems += _panel_problems(by_file, settings) if settings.panel else []
    return by_file, [*problems, *_shared_columns(by_file)]


def _reach_problems(files: list[SourceRows], variable: Variable) -> Iterator[str]:
    is_summed = variable.is_summable and variable.aggregation == "sum"
    if variable.role == "reach" and len(files) > 1 and not is_summed:
        yield (
            f"'{variable.name}' has reach in {' and '.join(file.label for file in files)}, which "
            f"may count the same people. Make each a channel, or set `aggregate: "
            f"{{{variable.column}: sum}}` if their audiences are apart."
        )


def _panel_problems(by_file: VariablesByFile, settings: Inputs) -> Iterator[str]:
    """The target is by cell. A channel is by cell or national, with all of its figures."""
    first_use: dict[str, tuple[bool, str]] = {}
    for file, variables in by_file.items():
        absent = [name for name in settings.panel if name not in file.cell_columns]
        for variable in variables:
            is_national = bool(variable.national) or not file.cell_columns
            if absent and (variable.role == "target" or (variable.is_media and not is_national)):
                yield (
                    f"{file.label} has no column '{absent[0]}', which '{variable.name}' needs. "
                    "Add it, or if it has another name give that in the source's `panel`. "
                    f"{suggest(absent[0], file.names)}"
                )
            elif variable.national and file.source.sum_over:
                yield (
                    f"{file.label}: `sum_over` would count '{variable.name}' once for each row "
                    "that repeats it. Give it in a file of its own, and remove its `national`."
                )
            elif variable.label:
                how = "national" if is_national else "by cell"
                use = is_national, f"its {variable.role} in {file.label} is {how}"
                if (first := first_use.setdefault(variable.name, use))[0] != is_national:
                    yield (
                        f"Channel '{variable.name}': {first[1]}, but {use[1]}. Give both in the "
                        "same way, or make them two channels."
                    )


def _are_meant_to_add_up(files: list[SourceRows], variable: Variable) -> bool:
    """Whether the settings put several exports in one channel, such as two search engines'."""
    return (
        all(file.source.is_long for file in files)
        and len({file.digest for file in files}) == len(files)
        and sum(not file.assigns(variable) for file in files) <= 1
    )


def _shared_columns(by_file: VariablesByFile) -> list[str]:
    problems = []
    for file, variables in by_file.items():
        uses = Counter(name_key(variable.column) for variable in variables)
        problems += [
            f"{file.label}: '{variable.column}' is `{variable.role}` for '{variable.name}', and "
            "has another use too. Give each channel a column of its own."
            for variable in variables
            if variable.label
            and variable.role != "spend"
            and not file.source.is_long
            and uses[name_key(variable.column)] > 1
        ]
    return problems


def first_weekday(files: list[SourceRows], settings: Inputs) -> int:
    starts = {file.label: file.weekday for file in files if file.days_per_row == 7}
    if settings.week_start:
        starts["`week_start`"] = WEEKDAYS.index(settings.week_start)
    if len(set(starts.values())) > 1:
        listed = ", ".join(f"{name} on {WEEKDAYS[day].title()}" for name, day in starts.items())
        raise InputError(
            f"Weeks start on different days: {listed}. Use one day, or daily data. "
            "If a source dates its weeks by their end, set its `dated_by: last_day`."
        )
    return next(iter(starts.values()), 0)
