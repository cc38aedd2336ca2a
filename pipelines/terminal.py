"""What the command line prints. Names from users' files stay text, never markup."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Table

from liftline.report.findings import Findings

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

STEPS = {
    "inputs": "Reading the data",
    "model": "Fitting",
    "results": "Working out returns",
    "evidence": "Weighing the experiments",
    "attribution": "Calibrating platforms",
    "backtest": "Backtesting",
    "decisions": "Planning",
    "publishing": "Checking",
    "report": "Drawing the report",
}


def warn(message: str) -> None:
    err.print(message, soft_wrap=True)


def show_findings(findings: Findings) -> None:
    """The headlines come last, where the eye is when a command ends."""
    style = "bold" if findings.status == "published" else "bold red"
    out.print(f"\nWeek of {findings.week}: {findings.message}", style=style, soft_wrap=True)
    for answer in findings.answers:
        out.print(f"\n{answer.title}", style="bold")
        if answer.text:
            out.print(answer.text)
        show_table(answer.header, answer.rows, answer.figure_columns)
    for headline in findings.headlines:
        style = "bold yellow" if headline.is_caution else "bold"
        out.print(f"\n{headline.question} {headline.verdict}", style=style)
        out.print(headline.detail)


def show_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]], figures: range) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index in figures else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    out.print(table)


@contextmanager
def progress_bar(n_weeks: int, steps: logging.Logger) -> Iterator[Callable[[], None]]:
    """Gives a function that counts a week as done. `steps` says what is being computed."""
    counts = [progress.BarColumn(), progress.MofNCompleteColumn()] if n_weeks > 1 else []
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn(f"{{task.description:{max(map(len, STEPS.values()))}}}"),
        *counts,
        progress.TimeElapsedColumn(),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )
    task = bar.add_task("Starting", total=n_weeks)

    def describe(record: logging.LogRecord) -> bool:
        bar.update(task, description=STEPS.get(record.getMessage(), "Working"))
        return False  # it is for no handler to print

    steps.setLevel(logging.INFO)
    steps.addFilter(describe)
    try:
        with bar:
            yield lambda: bar.advance(task)
    finally:
        steps.removeFilter(describe)
        steps.setLevel(logging.NOTSET)
