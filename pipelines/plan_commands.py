"""Commands that answer from the stored posterior. They import neither Dagster nor the sampler."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from liftline.errors import InputError
from pipelines.options import DAY, project_option

if TYPE_CHECKING:
    import pandas as pd

    from liftline.api.stored_week import StoredWeek
    from liftline.report.answer import Answer

AMOUNTS = ("budget", "total_budget", "goal")
NUMBERS = ("target_return", "marginal_return", "margin", "worst_share")
SHARED_WITH_EVALUATION = ("margin", "horizon_weeks", "reference")

week_option = click.option(
    "--week", type=DAY, help="Use that week's fit. Default: the newest good."
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print only the table, as CSV.")


@click.command()
@project_option
@week_option
@click.option("--budget", metavar="AMOUNT", help="Weekly budget. Default: current spend.")
@click.option("--total-budget", metavar="AMOUNT", help="Or the budget of the whole horizon.")
@click.option("--maximise-profit", is_flag=True, help="Or spend what brings the most profit.")
@click.option("--target-return", metavar="X", help="Or spend the most that returns X overall.")
@click.option("--marginal-return", metavar="X", help="Or spend until one more unit returns X.")
@click.option("--goal", metavar="AMOUNT", help="Or spend the least that causes this much a week.")
@click.option("--margin", metavar="X", help="Profit per unit of the target, or 40% of its value.")
@click.option("--bounds", metavar="[NAME=]X", multiple=True, help="How far channels may move: 30%.")
@click.option("--min", metavar="NAME=AMOUNT", multiple=True, help="Least weekly spend.")
@click.option("--max", metavar="NAME=AMOUNT", multiple=True, help="Most weekly spend.")
@click.option("--lock", metavar="NAME", multiple=True, help="Keep a channel at current spend.")
@click.option("--extrapolate", is_flag=True, help="Allow more than a channel's biggest week.")
@click.option("--cautious", is_flag=True, help="Maximise the gain in the worst cases.")
@click.option("--worst-share", metavar="X", help="The share of cases that are worst. Default: 0.2.")
@click.option("--horizon-weeks", type=int, help="Weeks that the plan covers.")
@click.option("--reference", metavar="PERIOD|FILE", help="What counts as current spend.")
@click.option("--frontier", is_flag=True, help="Also show what other budgets would bring.")
@click.option("--tests", is_flag=True, help="Also show which test to run next.")
@click.option("--evaluate", metavar="FILE", help="Judge the plan in this file instead.")
@click.option("--decimal", type=click.Choice([".", ","]), help="That file's decimal mark.")
@click.option("--date-order", type=click.Choice(["day_first", "month_first", "year_first"]))
@click.option("--sheet", help="That file's sheet, if it has several.")
@csv_option
def plan(
    folder: Path,
    week: datetime | None,
    frontier: bool,
    tests: bool,
    evaluate: str | None,
    as_csv: bool,
    **options: Any,
) -> None:
    """Answer a budget question from the stored fit.

    Options take the place of `plan` in liftline.yaml. An AMOUNT is a number, or a change from now
    such as +30%. A NAME is a channel; --min and --max also take a group, such as tv+radio.
    In a panel it may also be a cell, or a channel in a cell, such as tv@north.
    """
    from liftline.config.inputs import FileFormat
    from liftline.report import decisions as words

    file_format = {key: options.pop(key) for key in ("decimal", "date_order", "sheet")}
    given = {
        key: value
        for key, value in options.items()
        if value not in (None, ()) and value is not False
    }
    if evaluate and (frontier or tests or given.keys() - SHARED_WITH_EVALUATION):
        raise InputError("--evaluate judges the file as it is. Drop the budget, limits and extras.")
    if as_csv and frontier and tests:
        raise InputError("--csv prints one table. Choose --frontier or --tests.")

    stored = _open(folder, week)
    changes = _settings(given, stored)
    if Path(reference := given.get("reference", "")).suffix:
        # Typed paths start from here; those in the settings, from the project.
        path = Path(reference).resolve() if Path(reference).exists() else reference
        changes["reference"] = {"path": str(path)} | file_format
    settings, target = stored.plan_with(changes), stored.project.settings.target
    if evaluate:
        table, summary = stored.evaluation(settings, FileFormat(path=evaluate, **file_format))
        _show(stored, [words.evaluation_answer(target, table, summary)], table, as_csv)
        return

    advice = stored.advice(settings)
    table = advice.allocation
    answers = [words.plan_answer(target, table, advice.plan_summary)]
    if frontier:
        table = advice.budget_frontier
        answers.append(words.frontier_answer(target, table))
    if tests:
        table = advice.experiment_plan
        answers.append(words.next_test_answer(target, table, advice.information_value))
    _show(stored, answers, table, as_csv)


@click.command()
@project_option
@click.option("--from", "first", type=DAY, required=True, help="Any day of the first week.")
@click.option("--to", "last", type=DAY, required=True, help="Any day of the last week.")
@week_option
@csv_option
def returns(
    folder: Path, first: datetime, last: datetime, week: datetime | None, as_csv: bool
) -> None:
    """Show what any past period's spend returned."""
    import pandas as pd

    from liftline.report.decisions import returns_answer

    stored = _open(folder, week)
    by_channel, totals = stored.returns(first, last)
    answer = returns_answer(stored.project.settings.target, by_channel, totals)
    _show(stored, [answer], pd.concat([by_channel, totals.assign(channel="All media")]), as_csv)


def _open(folder: Path, week: datetime | None) -> "StoredWeek":
    from liftline.api.stored_week import StoredWeek

    stored = StoredWeek.open(folder, week)
    if notice := stored.tables.notice:
        click.echo(notice, err=True)
    if week is None and (newer := stored.newer_week()):
        click.echo(f"The week of {newer} was not published, so this uses an older fit.", err=True)
    return stored


def _settings(given: dict[str, Any], stored: "StoredWeek") -> dict[str, Any]:
    """Options as the keys of `plan`."""
    from liftline.cells import WHOLE_BUSINESS, cell_key
    from liftline.names import name_key

    changes = {k: v for k, v in given.items() if k not in ("bounds", "min", "max", "lock")}
    changes |= {key: _amount(key, given[key]) for key in AMOUNTS if key in given}
    changes |= {key: _number(key, given[key]) for key in NUMBERS if key in given}
    if "%" in given.get("margin", ""):
        changes["margin"] *= stored.unit_value or 1
    channels: dict[str, dict[str, Any]] = defaultdict(dict)
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    known_channels = {name_key(name): name for name in stored.state.history.data.channels}
    known_groups = {name_key(name): name for name in stored.project.settings.plan.groups}
    cells: dict[str, dict[str, Any]] = defaultdict(dict)
    known_cells = {*map(cell_key, stored.state.history.data.cells)} - {cell_key(WHOLE_BUSINESS)}
    for name, key, value in _limits(given):
        if not name:
            changes[key] = value
        elif name_key(name) in known_channels:
            channels[known_channels[name_key(name)]][key] = value
        elif name_key(name) in known_groups:
            groups[known_groups[name_key(name)]][key] = value
        elif cell_key(name) in known_cells:
            cells[name][key] = value
        elif "@" in name:
            channel, _, cell = name.partition("@")
            cells[cell].setdefault("channels", {}).setdefault(channel, {})[key] = value
        elif "+" in name:
            groups[name] |= {"channels": name.split("+"), key: value}
        else:
            channels[name][key] = value  # refused later, with the nearest name
    return changes | {"channels": channels, "cells": cells, "groups": groups}


def _limits(given: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for key in ("bounds", "min", "max"):
        for text in given.get(key, ()):
            name, _, value = text.rpartition("=")
            if not name and key != "bounds":
                raise InputError(f"--{key} {text} names no channel. Write it as --{key} tv=5000.")
            yield name, key, _number(key, value) if key == "bounds" else _amount(key, value)
    for name in filter(None, given.get("lock", ())):
        yield name, "locked", True


def _amount(key: str, text: str) -> float | str:
    if text.strip().endswith("%"):
        return text
    if text.strip().startswith("+"):
        raise InputError(f"{_flag(key)} {text}: give the whole amount, or a change such as +30%.")
    return _number(key, text)


def _number(key: str, text: str) -> float:
    """As it would be read in a file: 25,000 and 40% will do."""
    import pandas as pd

    from liftline.config.inputs import FileFormat
    from liftline.readers.numbers import parse_numbers
    from liftline.readers.sheet import Sheet

    frame = pd.DataFrame({key: [text.strip()]}, dtype=object)
    sheet = Sheet(FileFormat(path=_flag(key)), frame, is_comma_separated=True)
    if pd.isna(number := parse_numbers({key: frame[key]}, sheet)[key].item()):
        raise InputError(f"{_flag(key)}: '{text}' is not a number. Write it out, such as 25000.")
    return number


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _show(
    stored: "StoredWeek", answers: list["Answer"], table: "pd.DataFrame", as_csv: bool
) -> None:
    if as_csv:
        # A spreadsheet would run a name that starts like a formula.
        table = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        text = table.to_csv(index=False, float_format="%.10g", lineterminator="\n")
        click.echo(text.encode(), nl=False)  # as UTF-8, whatever the locale can spell
        return
    from liftline.report.findings import Findings
    from pipelines.terminal import show_findings

    show_findings(Findings(stored.week, "published", "from its stored fit.", tuple(answers)))


COMMANDS = (plan, returns)
